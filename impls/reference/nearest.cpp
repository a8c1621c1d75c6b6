// `reference` for nearest neighbours: every point against every other.
#include "impls/reference/neighbour.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::reference {
namespace {

void search(const NearestJob& job, NearestAnswer& answer) {
  const Search all(job);
#pragma omp parallel for num_threads(job.threads)
  for (std::size_t row = 0; row < job.asked().n; ++row) {
    std::size_t at = row * job.k;
    for (const Found& found : all.nearest(row, job.k)) {
      answer.neighbours[at] = static_cast<std::uint32_t>(found.index);
      answer.distances[at++] = all.reported(found.squared);
    }
  }
}

const Registration registration({
    .name = "reference",
    .source = "kmbench",
    .summary = "every point against every other; checks the others and is never timed",
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = all_pairs,
    .make = nearest_function<search>,
    .supports = {"float16", "bfloat16", "k", "queries", "metric", "inner_product", "sqeuclidean", "mask"},
});

}  // namespace
}  // namespace kmbench::reference
