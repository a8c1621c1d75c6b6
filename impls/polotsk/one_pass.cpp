#include "impls/polotsk/one_pass.hpp"
#include "library/core/native_types.hpp"

#include <limits>

namespace kmbench::polotsk {
namespace {

/// `Columns` is d where a program written for the case would know it (grey, planar, RGB), and 0 for any d.
template <std::size_t Columns, class T>
ClusterSums pass(const T* x, const KMeansJob& job, const KMeansAnswer& answer, std::size_t first, std::size_t last) {
  const std::size_t d = Columns != 0 ? Columns : job.points.d;
  const std::size_t k = job.k();
  const double* centres = answer.centres.data();
  const Labels labels = answer.labels;
  ClusterSums totals{std::vector<double>(k * d), std::vector<std::size_t>(k)};
  for (std::size_t i = first; i < last; ++i) {
    const T* point = x + i * d;
    double least = std::numeric_limits<double>::infinity();
    std::size_t nearest = 0;
    for (std::size_t j = 0; j < k; ++j) {
      double distance = 0;
      for (std::size_t c = 0; c < d; ++c) {
        const double difference = point[c] - centres[j * d + c];
        distance += difference * difference;
      }
      if (distance < least) {
        least = distance;
        nearest = j;
      }
    }
    for (std::size_t c = 0; c < d; ++c) totals.sums[nearest * d + c] += point[c];
    ++totals.counts[nearest];
    labels.set(i, nearest);
  }
  return totals;
}

}  // namespace

ClusterSums assign_and_sum(const KMeansJob& job, const KMeansAnswer& answer, std::size_t first, std::size_t last) {
  return visit_native(job.points, [&](const auto* x) {
    switch (job.points.d) {
      case 1: return pass<1>(x, job, answer, first, last);
      case 2: return pass<2>(x, job, answer, first, last);
      case 3: return pass<3>(x, job, answer, first, last);
      default: return pass<0>(x, job, answer, first, last);
    }
  });
}

}  // namespace kmbench::polotsk
