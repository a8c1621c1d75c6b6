// `reference`: the contract in the plainest code. It is never timed, and shares no arithmetic with what it checks.
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "impls/reference/assign_gpu.hpp"
#include "impls/reference/rules.hpp"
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
      const double distance = squared_distance(x + i * d, &answer.centres[j * d], d);
      if (distance < least) {
        least = distance;
        nearest = j;
      }
    }
    answer.labels.set(i, nearest);
  }
}

template <class T>
bool lies_on(const T* point, const double* centre, const KMeansJob& job) {
  const auto is_near = [&](double value, double own) {
    return std::abs(value - own) <= mean_rounding(job.metric) * std::abs(own);
  };
  return squared_distance(point, centre, job.points.d) == 0 || std::equal(point, point + job.points.d, centre, is_near);
}

struct Relocation {
  std::vector<std::uint32_t> clusters;  ///< each point's, once the empty ones have taken the farthest points
  bool in_vain = false;                 ///< a cluster is empty, and there is no point to take
};

template <class T>
Relocation relocate(const T* x, const KMeansJob& job, const KMeansAnswer& answer) {
  const std::size_t d = job.points.d;
  std::vector<std::uint32_t> clusters(job.points.n);
  std::vector<bool> has_weight(job.k());
  for (std::size_t i = 0; i < job.points.n; ++i) {
    clusters[i] = static_cast<std::uint32_t>(answer.labels.at(i));
    if (weight_of(job, i) > 0) has_weight[clusters[i]] = true;
  }
  if (std::ranges::count(has_weight, false) == 0) return {std::move(clusters)};

  std::vector<std::pair<double, std::size_t>> farthest;
  for (std::size_t i = 0; i < job.points.n; ++i) {
    const double* centre = &answer.centres[clusters[i] * d];
    if (weight_of(job, i) > 0 && !lies_on(x + i * d, centre, job))
      farthest.emplace_back(-squared_distance(x + i * d, centre, d), i);
  }
  std::ranges::sort(farthest);
  auto next = farthest.begin();
  for (std::uint32_t j = 0; j < job.k() && next != farthest.end(); ++j) {
    if (!has_weight[j]) clusters[(next++)->second] = j;
  }
  return {std::move(clusters), farthest.empty()};
}

/// The sums are exact, so the order in which threads add them cannot matter.
template <class T>
std::vector<double> means_of(const T* x, const KMeansJob& job, const Labels& clusters,
                             std::span<const double> centres) {
  const std::size_t d = job.points.d;
  std::vector<ClusterTotal> totals(centres.size() / d, ClusterTotal(job));
#pragma omp parallel num_threads(job.threads)
  {
    std::vector<ClusterTotal> own(totals.size(), ClusterTotal(job));
#pragma omp for
    for (std::size_t i = 0; i < job.points.n; ++i) own[clusters.at(i)].add(x, i);
#pragma omp critical
    for (std::size_t j = 0; j < totals.size(); ++j) totals[j].add(own[j]);
  }
  std::vector<double> means(centres.begin(), centres.end());
  for (std::size_t j = 0; j < totals.size(); ++j) totals[j].move(std::span(means).subspan(j * d, d));
  return means;
}

template <class T>
double mean_variance(const T* x, const KMeansJob& job) {
  const std::size_t d = job.points.d;
  const KMeansJob plain{.points = job.points, .threads = job.threads, .weights = job.weights};
  std::vector<std::uint8_t> one_cluster(job.points.n);
  const std::vector<double> mean = means_of(x, plain, {one_cluster.data(), 1, job.points.n}, std::vector<double>(d));
  ExactTotal<double> spread;
  ExactTotal<double> weight;
  for (std::size_t i = 0; i < job.points.n; ++i) {
    spread.add(weight_of(job, i) * squared_distance(x + i * d, mean.data(), d));
    weight.add(weight_of(job, i));
  }
  return spread.rounded() / weight.rounded() / static_cast<double>(d);
}

void cluster(const KMeansJob& given, KMeansAnswer& answer) {
  const ScaledJob scaled(given);
  const KMeansJob& job = scaled.job();
  const std::size_t d = job.points.d;
  // Below this many steps an assignment is over before CUDA has started.
  constexpr std::size_t worth_a_gpu = std::size_t{1} << 30;
  const auto gpu = job.points.n * job.start.size() >= worth_a_gpu ? gpu_assigner(job) : nullptr;

  std::ranges::copy(job.start, answer.centres.begin());
  answer.iterations = 0;
  answer.converged = false;
  job.points.visit([&](const auto* x) {
    const double least_movement = job.tol > 0 ? job.tol * mean_variance(x, job) : -1;
    for (bool moved = true; moved;) {
      if (gpu) {
        gpu->assign(answer.centres, answer.labels);
      } else {
        assign(x, job, answer);
      }
      if (answer.converged || answer.iterations == job.max_iter) break;
      Relocation relocation;
      Labels clusters = answer.labels;
      if (job.empty == EmptyClusters::relocate) {
        relocation = relocate(x, job, answer);
        clusters = {relocation.clusters.data(), sizeof(std::uint32_t), job.points.n};
      }
      const std::vector<double> means = means_of(x, job, clusters, answer.centres);
      double movement = 0;
      for (std::size_t at = 0; at < means.size(); at += d)
        movement += squared_distance(&means[at], &answer.centres[at], d);
      moved = !std::ranges::equal(means, answer.centres);
      answer.converged = !moved || movement <= least_movement || relocation.in_vain;
      std::ranges::copy(means, answer.centres.begin());
      ++answer.iterations;
    }
  });
}

Needs needs(const Shape& shape) {
  constexpr std::size_t per_total = sizeof(ProductTotal) + 4 * sizeof(double);
  const std::size_t unit_rows =
      shape.metric == Metric::cosine ? shape.d * std::max(size_of(shape.type), sizeof(float)) : 0;
  const std::size_t each_row = unit_rows + (shape.empty == EmptyClusters::keep ? 4 : 36);
  return {.host_bytes =
              static_cast<std::size_t>(shape.threads + 1) * shape.k * shape.d * per_total + shape.n * each_row};
}

const Registration registration({
    .name = "reference",
    .source = "kmbench",
    .summary = "the contract in the plainest code; checks the others and is never timed",
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = needs,
    .make = kmeans_function<cluster>,
    .supports = {"float16", "bfloat16", "weights", "metric", "empty", "tol"},
});

}  // namespace
}  // namespace kmbench::reference
