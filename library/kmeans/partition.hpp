// The optimal clusters of sorted values.
#pragma once

#include <algorithm>
#include <span>
#include <vector>
#include "library/core/host_device.hpp"

namespace kmbench::engine {

KMBENCH_HOST_DEVICE inline double mean_of_run(const double* values, const double* weights, std::size_t size) {
  double heaviest = 0;
  for (std::size_t i = 0; i < size; ++i) heaviest = std::max(heaviest, weights[i]);
  double mass = 0;
  double total = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const double share = weights[i] / heaviest;
    mass += share;
    total += share * (values[i] - values[0]);
  }
  return std::min(values[0] + total / mass, values[size - 1]);
}

/// The means, in rising order, of the k runs of values that have the least weighted sum of squared distances. The
/// values must be sorted, and the weights positive. With k values or fewer, it returns those.
std::vector<double> optimal_means(std::span<const double> values, std::span<const double> weights, std::size_t k);

}  // namespace kmbench::engine
