// Starting centres. One seed gives one start on every device, and on any number of threads or ranks.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kmbench/kmeans.hpp"

namespace kmbench::engine {

class JobRows;

enum class StartMethod : std::uint8_t {
  first,              ///< the first k distinct rows
  random,             ///< k distinct rows of a seeded sample
  sampled_plus_plus,  ///< greedy k-means++ on a seeded sample
  median_cut,         ///< the means of k boxes of a seeded sample, rounded when the points are whole numbers
  plus_plus,          ///< greedy k-means++ on a coreset of all the rows
};
inline constexpr std::array<std::string_view, 5> start_names{"first", "random", "sampled-kmeans++", "median-cut",
                                                             "kmeans++"};
inline constexpr std::string_view start_choices = "kmeans++, sampled-kmeans++, median-cut, random or first";

struct Start {
  std::vector<double> centres;
  std::string notice;  ///< set when the distinct rows ran out, and the other centres repeat centre 0
};

/// How many rows a seeded sample has.
constexpr std::size_t start_sample_rows(std::size_t n, std::size_t k) {
  return std::min(n, std::max<std::size_t>(16384, 2 * k));
}

/// Throws InputError unless 1 <= k <= n.
void require_start_size(std::size_t k, std::size_t n);

/// For points in host memory. Throws InputError unless they are finite, and 1 <= k <= n.
Start choose_start(const Points& points, std::size_t k, StartMethod method, std::uint64_t seed, int threads = 1,
                   std::span<const double> weights = {}, Metric metric = Metric::euclidean);
/// The same for any rows. It calls `between_steps`, which may throw, as it goes.
Start choose_start(JobRows& rows, std::size_t k, StartMethod method, std::uint64_t seed,
                   const std::function<void()>& between_steps);

/// Throws InputError unless `start_names` has the word.
StartMethod start_named(std::string_view word);

}  // namespace kmbench::engine
