// `reference` for nearest neighbours: every point against every other.
#include "impls/reference/nearest.hpp"

#include <cmath>

#include "kmbench/registry.hpp"

namespace kmbench::reference {
namespace {

template <class T>
double squared(const T* a, const T* b, std::size_t d) {
  double sum = 0;
  for (std::size_t c = 0; c < d; ++c) {
    const double difference = static_cast<double>(a[c]) - static_cast<double>(b[c]);
    sum += difference * difference;
  }
  return sum;
}

void search(const NearestJob& job, NearestAnswer& answer) {
#pragma omp parallel for num_threads(job.threads)
  for (std::size_t i = 0; i < job.points.n; ++i) {
    answer.neighbours[i] = neighbour_of(job.points, i);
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
});

}  // namespace

double squared_distance(const Points& points, std::size_t a, std::size_t b) {
  return points.visit([&](const auto* x) { return squared(x + a * points.d, x + b * points.d, points.d); });
}

std::uint32_t neighbour_of(const Points& points, std::size_t i) {
  return points.visit([&](const auto* x) {
    double least = HUGE_VAL;
    std::size_t nearest = 0;
    for (std::size_t j = 0; j < points.n; ++j) {
      const double distance = squared(x + i * points.d, x + j * points.d, points.d);
      if (distance < least && j != i) {
        least = distance;
        nearest = j;
      }
    }
    return static_cast<std::uint32_t>(nearest);
  });
}

}  // namespace kmbench::reference
