#include "bench/verify/cluster_quality.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "bench/verify/kmeans_sample.hpp"

namespace kmbench::bench {

Balance balance_of(const Labels& labels, std::size_t k) {
  const std::vector<std::size_t> counts = cluster_sizes(labels, k);
  const std::vector<double> sizes(counts.begin(), counts.end());
  const auto rows = static_cast<double>(labels.n);
  const double mean = rows / static_cast<double>(k);
  return {.imbalance = std::inner_product(sizes.begin(), sizes.end(), sizes.begin(), 0.0) / (rows * mean),
          .largest_over_mean = std::ranges::max(sizes) / mean};
}

HeldOutLoss held_out_loss(const KMeansJob& held_out, std::span<const double> centres) {
  const KMeansResult nearest = quickly_nearest_labels(held_out, centres);
  const double inertia = kmbench::inertia(held_out.points, {}, centres, nearest.labels, held_out.threads);
  return {held_out.points.n, inertia / static_cast<double>(held_out.points.n)};
}

}  // namespace kmbench::bench
