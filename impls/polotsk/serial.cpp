// `serial`: the CPU program of Lukyanau and Bohush. Clusters are the outer loop and points the inner, and each
// cluster's mean takes one more pass, so a round reads the data 2k times.
#include <algorithm>
#include <limits>
#include <vector>

#include "impls/support/mean.hpp"
#include "impls/support/rounds.hpp"
#include "kmbench/registry.hpp"
#include "library/core/native_types.hpp"

namespace kmbench::polotsk {
namespace {

// `Columns` is 1 for the paper's own case, which then pays nothing for a loop over columns, and 0 for any d.

/// `metrics` holds each point's least squared distance so far.
template <std::size_t Columns, class T>
void assign(const T* x, std::size_t columns, std::span<const double> centres, std::span<double> metrics,
            std::span<int> units) {
  const std::size_t d = Columns != 0 ? Columns : columns;
  std::ranges::fill(metrics, std::numeric_limits<double>::infinity());
  for (std::size_t j = 0; j < centres.size() / d; ++j) {
    for (std::size_t i = 0; i < units.size(); ++i) {
      double metric = 0;
      for (std::size_t c = 0; c < d; ++c) {
        const double difference = x[i * d + c] - centres[j * d + c];
        metric += difference * difference;
      }
      if (metric < metrics[i]) {
        metrics[i] = metric;
        units[i] = static_cast<int>(j);
      }
    }
  }
}

template <std::size_t Columns, class T>
bool update(const T* x, const KMeansJob& job, std::span<double> centres, std::span<const int> units) {
  const std::size_t d = Columns != 0 ? Columns : job.points.d;
  bool moved = false;
  for (std::size_t j = 0; j < job.k(); ++j) {
    std::vector<double> sum(d);
    std::size_t count = 0;
    for (std::size_t i = 0; i < units.size(); ++i) {
      if (units[i] != static_cast<int>(j)) continue;
      for (std::size_t c = 0; c < d; ++c) sum[c] += x[i * d + c];
      ++count;
    }
    for (std::size_t c = 0; c < d; ++c) moved |= move_to_mean(centres[j * d + c], sum[c], count, job.integer_centroids);
  }
  return moved;
}

template <std::size_t Columns, class T>
void iterate(const T* x, const KMeansJob& job, KMeansAnswer& answer) {
  std::vector<double> metrics(job.points.n);
  std::vector<int> units(job.points.n);
  const auto assign_all = [&] { assign<Columns>(x, job.points.d, answer.centres, metrics, units); };
  const auto round = [&] {
    assign_all();
    return update<Columns>(x, job, answer.centres, units);
  };
  std::ranges::copy(job.start, answer.centres.begin());
  run_rounds(job, answer, round, assign_all);
  answer.labels.visit([&](auto* labels) { std::ranges::copy(units, labels); });
}

void cluster(const KMeansJob& job, KMeansAnswer& answer) {
  visit_native(job.points,
               [&](const auto* x) { job.points.d == 1 ? iterate<1>(x, job, answer) : iterate<0>(x, job, answer); });
}

const Registration registration({
    .name = "serial",
    .source = "Lukyanau and Bohush",
    .summary = "one thread; two passes over the points for each cluster",
    .needs = [](const Shape& shape) { return Needs{.host_bytes = shape.n * (sizeof(double) + sizeof(int))}; },
    .make = kmeans_function<cluster>,
});

}  // namespace
}  // namespace kmbench::polotsk
