// The last step of a round, for every implementation but `reference`.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>

#include "library/core/host_device.hpp"

namespace kmbench {

/// Moves one coordinate to the mean, unless the cluster is empty. Returns whether it changed.
template <class Real>
KMBENCH_HOST_DEVICE bool move_to_mean(Real& coordinate, Real sum, std::size_t count, bool integer_centroids) {
  if (count == 0) return false;
  const Real quotient = sum / static_cast<Real>(count);
  const Real mean = integer_centroids ? std::trunc(quotient) : quotient;
  const bool moved = mean != coordinate;
  coordinate = mean;
  return moved;
}

/// The same for every centre: `sums` is laid out like `centres`.
template <class Real>
bool move_to_means(std::span<Real> centres, std::span<const Real> sums, std::span<const std::size_t> counts,
                   bool integer_centroids) {
  const std::size_t d = centres.size() / counts.size();
  bool moved = false;
  for (std::size_t at = 0; at < centres.size(); ++at) {
    moved |= move_to_mean(centres[at], sums[at], counts[at / d], integer_centroids);
  }
  return moved;
}

}  // namespace kmbench
