#include "bench/record/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace kmbench::bench {
namespace {

std::vector<double> sorted(std::span<const double> samples) {
  std::vector<double> copy(samples.begin(), samples.end());
  std::ranges::sort(copy);
  return copy;
}

/// The largest r for which fewer than r of n samples fall below the median with a chance of at most 2.5%.
std::size_t outer_rank(std::size_t n) {
  double log_chance = -static_cast<double>(n) * std::log(2.0);
  double tail = 0;
  for (std::size_t below = 0;; ++below) {
    tail += std::exp(log_chance);
    if (tail > 0.025) return below;
    log_chance += std::log(static_cast<double>(n - below) / static_cast<double>(below + 1));
  }
}

}  // namespace

double median(std::span<const double> samples) {
  const std::vector<double> order = sorted(samples);
  return (order.at((order.size() - 1) / 2) + order.at(order.size() / 2)) / 2;
}

double mean(std::span<const double> samples) {
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

Estimate estimate(std::span<const double> samples) {
  const std::size_t rank = outer_rank(samples.size());
  if (rank == 0) return {.value = median(samples), .single_sample = samples.size() == 1};
  const std::vector<double> order = sorted(samples);
  return {median(samples), order[rank - 1], order[order.size() - rank]};
}

Estimate ratio(const Estimate& top, const Estimate& bottom) {
  if (!top.low || !top.high || !bottom.low || !bottom.high || *bottom.low <= 0)
    return {.value = top.value / bottom.value, .single_sample = top.single_sample || bottom.single_sample};
  return {top.value / bottom.value, *top.low / *bottom.high, *top.high / *bottom.low};
}

Estimate scaled(const Estimate& estimate, double factor) {
  if (!estimate.low || !estimate.high)
    return {.value = estimate.value * factor, .single_sample = estimate.single_sample};
  return {estimate.value * factor, *estimate.low * factor, *estimate.high * factor};
}

}  // namespace kmbench::bench
