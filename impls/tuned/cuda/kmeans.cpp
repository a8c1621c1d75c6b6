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
  TunedCuda(const KMeansJob& job, KMeansAnswer& answer) : job_(job), answer_(answer) {}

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
    const std::vector<ColumnRange> columns = scan_columns(data.points);
    if (data.points.d == 1 && job_.k() <= max_interval_centres && cluster_line(data, columns.front())) return;
    cluster_filtered(job_, data, columns, answer_);
  }

  void fetch() override {
    download({{answer_.labels.data, labels_.get(), answer_.labels.bytes()},
              {answer_.centres.data(), centres_.get(), centres_.bytes()}},
             job_.threads);
  }

 private:
  bool cluster_line(const Resident& data, const ColumnRange& range) {
    if (const auto grid = ValueGrid::of(range)) return cluster_histogram(job_, data, range, *grid, answer_);
    return cluster_sorted(job_, data, range, answer_);
  }

  const KMeansJob& job_;
  KMeansAnswer& answer_;
  cuda::Buffer<std::byte> points_;
  cuda::Buffer<std::byte> labels_;
  cuda::Buffer<double> centres_;
};

Needs needs(const Shape& shape) {
  if (shape.d > 0x10000) return {"d is at most 65536"};
  const std::size_t limbs = worst_limb_count(shape.type, shape.n);
  const bool may_sort = shape.d == 1 && !is_whole(shape.type);
  const std::size_t sorted = may_sort ? 2 * shape.point_bytes() + shape.n * limbs / 2 : 0;
  const std::size_t bounds = shape.d == 1 && shape.type == Element::uint8 ? 0 : shape.n * sizeof(float);
  const std::size_t arrays = shape.point_bytes() + shape.label_bytes() + (limbs + 4) * shape.centre_bytes();
  return {.host_bytes = 4 * mailbox_bytes, .device_bytes = arrays + std::max(sorted, bounds)};
}

const Registration registration({
    .name = "tuned-cuda",
    .source = "kmbench",
    .summary = "one fused kernel a round; filters in float32, settles in float64, sums in integers",
    .device = cuda::device,
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = needs,
    .make = kmeans_solver<TunedCuda>,
});

}  // namespace
}  // namespace kmbench::tuned::gpu
