// `tuned-cuda`: the reference's bits, by the shortest way that the data allows.
#include <algorithm>

#include "impls/support/cuda.hpp"
#include "impls/tuned/cuda/staging.hpp"
#include "impls/tuned/cuda/strategies.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::tuned::gpu {
namespace {

class TunedCuda final : public Solver {
 public:
  TunedCuda(const Shard& job, KMeansAnswer& answer) : job_(job), answer_(answer) {}

  void load() override {
    const Points& points = job_.points;
    points_ = cuda::Buffer<std::byte>((points.n + spare_rows) * points.d * size_of(points.type));
    labels_ = cuda::Buffer<std::byte>((points.n + spare_rows) * answer_.labels.width);
    centres_ = cuda::Buffer<double>(job_.start.size());
    upload({{centres_.get(), job_.start.data(), centres_.bytes()}, {points_.get(), points.data, points.bytes()}},
           job_.threads);
  }

  void solve() override {
    Resident data{job_.points, answer_.labels, centres_.get()};
    data.points.data = points_.get();
    data.labels.data = labels_.get();
    answer_.iterations = 0;
    answer_.converged = false;
    const Points& points = data.points;
    std::vector<ColumnRange> columns = scan_columns(points);
    if (job_.ranks != nullptr && !is_whole(points.type)) job_.ranks->merge(columns);

    if (points.d == 1 && job_.k() <= max_interval_centres && cluster_line(data, columns.front())) return;
    if (!suits_boxes(job_, columns)) return cluster_filtered(job_, data, columns, answer_);
    const bool large_picture = points.type == Element::uint8 && points.d == 3 && points.n >= 0x400000;
    if (!large_picture || !cluster_colours(job_, data, columns, answer_)) cluster_cells(job_, data, columns, answer_);
  }

  void fetch() override {
    download({{answer_.labels.data, labels_.get(), answer_.labels.bytes()},
              {answer_.centres.data(), centres_.get(), centres_.bytes()}},
             job_.threads);
  }

 private:
  bool cluster_line(const Resident& data, const ColumnRange& range) {
    if (const auto grid = ValueGrid::of(range)) return cluster_histogram(job_, data, range, *grid, answer_);
    return job_.ranks == nullptr && cluster_sorted(job_, data, range, answer_);
  }

  Shard job_;
  KMeansAnswer& answer_;
  cuda::Buffer<std::byte> points_;
  cuda::Buffer<std::byte> labels_;
  cuda::Buffer<double> centres_;
};

const Registration registration({
    .name = "tuned-cuda",
    .source = "kmbench",
    .summary = "skips what cannot change, filters in float32 or on tensor cores, settles in float64, sums in integers",
    .device = cuda::device,
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = needs,
    .make = +[](const KMeansJob& job, KMeansAnswer& answer) { return shard_solver({job}, answer); },
});

}  // namespace

std::unique_ptr<Solver> shard_solver(const Shard& shard, KMeansAnswer& answer) {
  return std::make_unique<TunedCuda>(shard, answer);
}

Needs needs(const Shape& shape) {
  if (shape.d > 0x10000) return {"d is at most 65536"};
  const std::size_t limbs = worst_limb_count(shape.type, shape.n);
  const std::size_t arrays = shape.point_bytes() + shape.label_bytes() + (2 * limbs + 8) * shape.centre_bytes();
  std::size_t per_point = 20;
  if (shape.d <= 4) per_point = std::max(per_point, row_bytes(shape.d, shape.type) + 9);
  if (shape.d == 1) per_point = std::max(per_point, 4 * size_of(shape.type) + 8 + limbs / 2);
  if (shape.d == 1 && is_whole(shape.type) && shape.k <= max_interval_centres) per_point = 0;
  return {.host_bytes = 4 * mailbox_bytes, .device_bytes = arrays + shape.n * per_point};
}

}  // namespace kmbench::tuned::gpu
