// `tuned-cpu`: the reference's bits, by the shortest way that the data allows.
#include <algorithm>

#include "impls/tuned/cpu/strategies.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::tuned::cpu {
namespace {

bool cluster_line(const KMeansJob& job, const ColumnRange& range, KMeansAnswer& answer) {
  if (const auto grid = ValueGrid::of(range)) return cluster_histogram(job, range, *grid, answer);
  return cluster_sorted(job, range, answer);
}

void cluster(const KMeansJob& job, KMeansAnswer& answer) {
  std::ranges::copy(job.start, answer.centres.begin());
  answer.iterations = 0;
  answer.converged = false;
  const std::vector<ColumnRange> columns = scan_columns(job.points, job.threads);
  if (job.points.d == 1 && cluster_line(job, columns.front(), answer)) return;
  cluster_filtered(job, columns, answer);
}

Needs needs(const Shape& shape) {
  const std::size_t limbs = worst_limb_count(shape.type, shape.n);
  const std::size_t sums = (static_cast<std::size_t>(shape.threads) * limbs + 2) * shape.centre_bytes();
  const std::size_t sorted = shape.d == 1 && !is_whole(shape.type) ? shape.point_bytes() + shape.n * limbs / 2 : 0;
  return {.host_bytes = sums + std::max(sorted, shape.n * sizeof(float))};
}

const Registration registration({
    .name = "tuned-cpu",
    .source = "kmbench",
    .summary = "OpenMP and SIMD; filters in float32, settles in float64, sums in integers",
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = needs,
    .make = kmeans_function<cluster>,
});

}  // namespace
}  // namespace kmbench::tuned::cpu
