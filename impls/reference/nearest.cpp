// `reference` for nearest neighbours: every point against every other.
#include <cmath>

#include "impls/reference/neighbour.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::reference {
namespace {

void search(const NearestJob& job, NearestAnswer& answer) {
#pragma omp parallel for num_threads(job.threads)
  for (std::size_t i = 0; i < job.points.n; ++i) {
    answer.neighbours[i] = tied_neighbours(job.points, i, 1).front();
    answer.distances[i] = std::sqrt(squared_distance(job.points, i, answer.neighbours[i]));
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
    .supports = {"float16", "bfloat16"},
});

}  // namespace
}  // namespace kmbench::reference
