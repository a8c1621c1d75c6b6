// The contract's checks and measures, on the host.
#pragma once

#include <cmath>
#include <vector>

#include "kmbench/kmeans.hpp"
#include "kmbench/nearest.hpp"
#include "library/core/host_device.hpp"

namespace kmbench::engine {

/// Inertia is summed in order within blocks of this many rows, and then over the blocks. That gives the same bits on
/// any device and number of threads, with little rounding.
inline constexpr std::size_t inertia_block = 4096;

enum class ValueRule : std::uint8_t {
  finite,  ///< and at most `max_magnitude`
  whole,   ///< and not negative
};

KMBENCH_HOST_DEVICE inline bool obeys(double x, ValueRule rule) {
  return rule == ValueRule::finite ? fabs(x) <= max_magnitude : x >= 0 && x == trunc(x);
}

/// No finite 16-bit value is too large, so its exponent field decides without a conversion.
template <class T>
  requires is_half_v<T>
bool obeys(T x, ValueRule rule) {
  constexpr auto infinity = T::Format::infinity_bits;
  return rule == ValueRule::finite ? (x.bits & infinity) != infinity : obeys(static_cast<double>(x), rule);
}

/// These throw DataError on the first fault. The rows are those of the input from `first_row` on.
void require_values(const Points& points, ValueRule rule, std::size_t first_row = 0, Input input = Input::points,
                    int threads = 1);
void require_no_zero_row(const Points& points, std::size_t first_row, Input input);
void validate_weights(std::span<const double> weights, std::size_t first_row, int threads);

/// These throw InputError, and read none of the points.
void validate_metric(Metric metric);
void validate_search_metric(Metric metric);
/// How many of n points a mask allows, which may be empty.
std::size_t count_allowed(std::span<const std::uint8_t> mask, std::size_t n);
void require_enough_allowed(std::size_t allowed, std::size_t k, bool has_queries);
void validate_size(const Points& points, int threads);
void validate_request(const NearestJob& job);

/// How many rows each cluster has, leaving out those whose weight is 0.
std::vector<std::size_t> count_rows(const Labels& labels, std::span<const double> weights, std::size_t k, int threads);

/// The sums of the inertia's blocks, in order. The first goes on from `carried`.
std::vector<double> inertia_of_blocks(const Points& points, const double* weights, std::span<const double> centres,
                                      const Labels& labels, int threads, double carried = 0);

}  // namespace kmbench::engine
