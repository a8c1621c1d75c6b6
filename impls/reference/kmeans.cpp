// `reference`: the contract in the plainest code. It is never timed, and shares no arithmetic with what it checks.
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "impls/reference/assign_gpu.hpp"
#include "impls/reference/exact_total.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::reference {
namespace {

template <class T>
void assign(const T* x, const KMeansJob& job, const KMeansAnswer& answer) {
  const std::size_t d = job.points.d;
  const std::size_t k = job.k();
#pragma omp parallel for num_threads(job.threads)
  for (std::size_t i = 0; i < job.points.n; ++i) {
    double least = std::numeric_limits<double>::infinity();
    std::size_t nearest = 0;
    for (std::size_t j = 0; j < k; ++j) {
      double distance = 0;
      for (std::size_t c = 0; c < d; ++c) {
        const double difference = x[i * d + c] - answer.centres[j * d + c];
        distance += difference * difference;
      }
      if (distance < least) {
        least = distance;
        nearest = j;
      }
    }
    answer.labels.set(i, nearest);
  }
}

/// Returns whether a centre moved. The sums are exact, so the order in which threads add them cannot matter.
template <class T>
bool update(const T* x, const KMeansJob& job, const KMeansAnswer& answer) {
  const std::size_t d = job.points.d;
  std::vector<ExactTotal> totals(answer.centres.size());
  std::vector<std::size_t> counts(job.k());
#pragma omp parallel num_threads(job.threads)
  {
    std::vector<ExactTotal> own_totals(totals.size());
    std::vector<std::size_t> own_counts(counts.size());
#pragma omp for
    for (std::size_t i = 0; i < job.points.n; ++i) {
      const std::size_t j = answer.labels.at(i);
      ++own_counts[j];
      for (std::size_t c = 0; c < d; ++c) own_totals[j * d + c].add(x[i * d + c]);
    }
#pragma omp critical
    {
      for (std::size_t at = 0; at < totals.size(); ++at) totals[at].add(own_totals[at]);
      for (std::size_t j = 0; j < counts.size(); ++j) counts[j] += own_counts[j];
    }
  }
  bool moved = false;
  for (std::size_t at = 0; at < totals.size(); ++at) {
    if (counts[at / d] == 0) continue;
    double mean = totals[at].rounded() / static_cast<double>(counts[at / d]);
    if (job.integer_centroids) mean = std::trunc(mean);
    moved = moved || mean != answer.centres[at];
    answer.centres[at] = mean;
  }
  return moved;
}

void cluster(const KMeansJob& job, KMeansAnswer& answer) {
  // Below this many steps an assignment is over before CUDA has started.
  constexpr std::size_t worth_a_gpu = std::size_t{1} << 30;
  const auto gpu = job.points.n * job.start.size() >= worth_a_gpu ? gpu_assigner(job) : nullptr;

  std::ranges::copy(job.start, answer.centres.begin());
  answer.iterations = 0;
  answer.converged = false;
  job.points.visit_any([&](const auto* x) {
    while (!answer.converged) {
      if (gpu) {
        gpu->assign(answer.centres, answer.labels);
      } else {
        assign(x, job, answer);
      }
      if (answer.iterations == job.max_iter) break;
      answer.converged = !update(x, job, answer);
      ++answer.iterations;
    }
  });
}

Needs needs(const Shape& shape) {
  constexpr std::size_t per_total = sizeof(ExactTotal) + 4 * sizeof(double);
  return {.host_bytes = static_cast<std::size_t>(shape.threads + 1) * shape.k * shape.d * per_total};
}

const Registration registration({
    .name = "reference",
    .source = "kmbench",
    .summary = "the contract in the plainest code; checks the others and is never timed",
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = needs,
    .make = kmeans_function<cluster>,
    .supports = {"float16", "bfloat16"},
});

}  // namespace
}  // namespace kmbench::reference
