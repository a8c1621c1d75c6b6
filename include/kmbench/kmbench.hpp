// The library's front door: cluster an array, or find each point's nearest neighbour.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "kmbench/error.hpp"
#include "kmbench/registry.hpp"

namespace kmbench {

/// Borrows a contiguous, row-major array of uint8_t, uint16_t, float or double as points of `d` columns.
template <std::ranges::contiguous_range Array>
Points points_of(const Array& values, std::size_t d) {
  using T = std::ranges::range_value_t<Array>;
  constexpr bool whole = std::is_same_v<T, std::uint8_t> || std::is_same_v<T, std::uint16_t>;
  static_assert(whole || std::is_same_v<T, float> || std::is_same_v<T, double>,
                "points are uint8, uint16, float or double");
  constexpr Element narrow = whole ? Element::uint8 : Element::float32;
  constexpr Element wide = whole ? Element::uint16 : Element::float64;
  const auto count = static_cast<std::size_t>(std::ranges::size(values));
  if (d == 0 || count % d != 0) {
    throw InputError(std::to_string(count) + " values are not whole rows of " + std::to_string(d) + " columns");
  }
  return {std::ranges::data(values), sizeof(T) == size_of(narrow) ? narrow : wide, count / d, d};
}

struct FitOptions {
  std::size_t k = 0;                ///< may be left 0 when `start` is given
  std::string init = "kmeans++";    ///< or "median-cut", "random", "first"
  std::span<const double> start{};  ///< k rows of centres, in place of `init`
  std::uint64_t seed = 1;
  int restarts = 1;    ///< tries this many seeds from `seed` on, and keeps the least inertia
  int max_iter = 300;  ///< 0 only labels the points
  bool integer_centroids = false;
  int threads = 0;               ///< 0 takes OpenMP's default
  std::string implementation{};  ///< empty takes `fastest_kmeans`
};

/// An answer (`centres`, `labels`, `iterations`, `converged`), and what is worth knowing about it.
struct Fit : KMeansResult {
  std::string implementation{};
  double inertia = 0;
  std::vector<std::size_t> counts{};
  std::vector<std::string> notices{};  ///< empty clusters, too few distinct points, stopping at the limit
};

/// The answer depends on the points and the options, and not on the device or the threads. Throws InputError.
Fit fit(const Points& points, const FitOptions& options);

/// Throws InputError. `threads` and `implementation` are as in FitOptions.
NearestResult nearest(const Points& points, int threads = 0, const std::string& implementation = {});

/// The tuned implementation that is expected to finish first, counting the time to start CUDA. It wakes the GPU only
/// if that could pay.
const Implementation& fastest_kmeans(const Shape& shape, int max_iter, int restarts = 1);
const Implementation& fastest_nearest(const Shape& shape);

}  // namespace kmbench
