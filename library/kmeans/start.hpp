// Starting centres. They are chosen on the host, so one seed gives one start on every device.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kmbench/points.hpp"

namespace kmbench::engine {

class Prepared;

enum class StartMethod : std::uint8_t {
  first,       ///< the first k distinct rows
  random,      ///< k distinct rows of a seeded sample
  plus_plus,   ///< greedy k-means++ on a seeded sample
  median_cut,  ///< the means of k boxes of a seeded sample, rounded when the points are whole numbers
};
inline constexpr std::array<std::string_view, 4> start_names{"first", "random", "kmeans++", "median-cut"};

struct Start {
  std::vector<double> centres;
  std::string notice;  ///< set when the distinct rows ran out, and the other centres repeat centre 0
};

/// How many rows a seeded start looks at.
constexpr std::size_t start_sample_rows(std::size_t n, std::size_t k) {
  return std::min(n, std::max<std::size_t>(16384, 2 * k));
}

/// Throws InputError unless 1 <= k <= n.
void require_start_size(std::size_t k, std::size_t n);

/// The same on any number of threads. Throws InputError unless 1 <= k <= n.
Start choose_start(const Points& points, std::size_t k, StartMethod method, std::uint64_t seed, int threads = 1);
/// The same for points in any memory. It calls `between_centres`, which may throw, as it goes.
Start choose_start(const Prepared& data, std::size_t k, StartMethod method, std::uint64_t seed, int threads,
                   const std::function<void()>& between_centres);

/// Throws InputError unless `start_names` has the word.
StartMethod start_named(std::string_view word);

}  // namespace kmbench::engine
