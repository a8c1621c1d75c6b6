// The parts of `validate`, for points that are checked once and used many times.
#pragma once

#include <cmath>
#include <vector>

#include "kmbench/kmeans.hpp"
#include "kmbench/nearest.hpp"
#include "library/core/host_device.hpp"

namespace kmbench::engine {

/// What an error calls the queries of a search, so that a caller can tell whose row it names.
inline constexpr const char* queries_name = "the queries";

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

/// Throws InputError, naming the row and column of the first value that breaks the rule.
void require_values(const Points& points, ValueRule rule, std::size_t first_row = 0,
                    std::string_view what = "the points", int threads = 1);

/// These throw InputError, and read none of the points. The job holds some or all of a table of n rows.
void validate_metric(Metric metric);
void validate_size(const Points& points, int threads);
void validate_request(const KMeansJob& job, std::size_t n);
void validate_request(const NearestJob& job);

/// Throws InputError, naming the first weight that is not allowed. The weights are of the rows from `first_row` on.
void validate_weights(std::span<const double> weights, std::size_t rows, std::size_t first_row, int threads);
[[noreturn]] void refuse_no_weight();
/// For the cosine metric. `row` counts from 0.
[[noreturn]] void refuse_zero_row(std::size_t row, std::string_view what = "the points");

/// How many rows each cluster has, leaving out those whose weight is 0.
std::vector<std::size_t> count_rows(const Labels& labels, std::span<const double> weights, std::size_t k, int threads);

/// The sums of the inertia's blocks, in order. The first goes on from `carried`.
std::vector<double> inertia_of_blocks(const Points& points, const double* weights, std::span<const double> centres,
                                      const Labels& labels, int threads, double carried = 0);

}  // namespace kmbench::engine
