// `tuned-cpu`: the reference's bits, by the shortest way that the data allows.
#include <algorithm>

#include "impls/tuned/cpu/boxes.hpp"
#include "impls/tuned/cpu/strategies.hpp"
#include "library/core/slices.hpp"

namespace kmbench::tuned::cpu {
namespace {

bool cluster_line(const Shard& job, const ColumnRange& range, KMeansAnswer& answer) {
  if (job.ranks != nullptr && job.k() > max_interval_centres) return false;
  if (const auto grid = ValueGrid::of(range)) return cluster_histogram(job, range, *grid, answer);
  return job.ranks == nullptr && cluster_sorted(job, range, answer);
}

void cluster(const Shard& job, KMeansAnswer& answer) {
  const Points& points = job.points;
  std::ranges::copy(job.start, answer.centres.begin());
  answer.iterations = 0;
  answer.converged = false;
  std::vector<ColumnRange> columns = scan_columns(points, job.threads);
  if (job.ranks != nullptr && !is_whole(points.type)) job.ranks->merge(columns);

  if (points.d == 1 && cluster_line(job, columns.front(), answer)) return;
  if (!suits_boxes(points.d, job.k())) return cluster_filtered(job, columns, answer);
  if (points.type == Element::uint8 && points.d == 3 && points.n >= 0x80000 && cluster_colours(job, columns, answer))
    return;
  cluster_cells(job, columns, answer);
}

class TunedCpu final : public Solver {
 public:
  TunedCpu(const Shard& job, KMeansAnswer& answer) : job_(job), answer_(answer) {
    const std::size_t work = job.points.n * (job.points.d + 4) * (job.k() + 16);
    job_.threads = static_cast<int>(Team(job.threads, work, 400'000).parts);
  }
  void solve() override { cluster(job_, answer_); }

 private:
  Shard job_;
  KMeansAnswer& answer_;
};

const Registration registration({
    .name = "tuned-cpu",
    .source = "kmbench",
    .summary = "threads and SIMD; skips what cannot change, filters in float32, settles in float64, sums in integers",
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = needs,
    .make = +[](const KMeansJob& job, KMeansAnswer& answer) { return shard_solver({job}, answer); },
});

}  // namespace

std::unique_ptr<Solver> shard_solver(const Shard& shard, KMeansAnswer& answer) {
  return std::make_unique<TunedCpu>(shard, answer);
}

Needs needs(const Shape& shape) {
  const std::size_t limbs = worst_limb_count(shape.type, shape.n);
  const std::size_t tables =
      static_cast<std::size_t>(shape.threads + 2) * (limbs * shape.centre_bytes() + 256 * (shape.k + shape.d));
  std::size_t per_point = sizeof(float);
  if (shape.d == 1) per_point = is_whole(shape.type) ? 0 : size_of(shape.type) + 12 + limbs / 2;
  if (suits_boxes(shape.d, shape.k)) per_point = shape.d * std::max(size_of(shape.type), sizeof(float)) + 8;
  return {.host_bytes = tables + shape.n * per_point};
}

}  // namespace kmbench::tuned::cpu
