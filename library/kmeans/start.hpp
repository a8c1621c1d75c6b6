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

#include <memory>
#include "kmbench/fit.hpp"
#include "library/core/random.hpp"

namespace kmbench::engine {

class JobRows;

enum class StartMethod : std::uint8_t {
  first,              ///< the first k distinct rows
  random,             ///< k distinct rows of a seeded sample
  sampled_plus_plus,  ///< greedy k-means++ on a seeded sample
  median_cut,         ///< the means of k boxes of a seeded sample, rounded when the points are whole numbers
  plus_plus,          ///< greedy k-means++ on a coreset of all the rows
  search,             ///< passes in mini-batches, from random rows
  automatic,          ///< by n, d and k: k-means++, the search, a bisection, or the optimum of one column
};
inline constexpr std::array<std::string_view, 7> start_names{
    "first", "random", "sampled-kmeans++", "median-cut", "kmeans++", "search", "auto"};
inline constexpr std::string_view start_choices =
    "auto, search, kmeans++, sampled-kmeans++, median-cut, random or first";

inline constexpr int most_search_passes = 10'000;

struct StartRequest {
  std::size_t k = 0;
  StartMethod method = StartMethod::automatic;
  std::uint64_t seed = 0;
  int passes = 0;               ///< of the search; 0 for the usual number
  bool whole = false;           ///< the centres must be whole numbers, as the rows are
  std::string_view strategy{};  ///< that the fit forces; `int8-mma` holds for the search too

  /// Of a fit that has no given start.
  static StartRequest of(const FitOptions& options, int restart = 0);
};

struct Start {
  std::vector<double> centres;  ///< empty if they lie elsewhere
  std::string notice{};         ///< set when the distinct rows ran out, and the other centres repeat centre 0
  std::span<const double> elsewhere{};
  Memory memory = Memory::host;
  std::shared_ptr<const void> owner{};  ///< of `elsewhere`, unless that is the caller's
  bool is_optimal = false;              ///< so another seed cannot do better

  [[nodiscard]] std::span<const double> view() const { return centres.empty() ? elsewhere : centres; }
};

/// How many passes of the search a request comes to for such rows; 0 if it takes another start.
int search_passes(const StartRequest& request, std::size_t n, std::size_t d);

/// Whether a request comes to the start of greedy.hpp for such dense rows.
bool is_greedy(const StartRequest& request, std::size_t n, std::size_t d);

/// Whether a request tries the start of one_column.hpp for dense rows, unless the search finds one first.
constexpr bool seeks_optimum(const StartRequest& request, std::size_t d) {
  return request.method == StartMethod::automatic && d == 1;
}

/// One row from each of `count` even stretches of n rows, in random order.
std::vector<std::size_t> even_sample(std::size_t n, std::size_t count, Random& random);

/// How many rows a seeded sample has.
constexpr std::size_t start_sample_rows(std::size_t n, std::size_t k) {
  return std::min(n, std::max<std::size_t>(16384, 2 * k));
}

/// Throws InputError unless 1 <= k <= n.
void require_start_size(std::size_t k, std::size_t n);

/// For points in host memory. Throws InputError unless they are finite, and 1 <= k <= n.
Start choose_start(const Points& points, const StartRequest& request, int threads = 1,
                   std::span<const double> weights = {}, Metric metric = Metric::euclidean);
/// The same for any rows; on a GPU the centres may stay there. It calls `between_steps`, which may throw, as it goes.
Start choose_start(JobRows& rows, const StartRequest& request, const std::function<void()>& between_steps);

/// Throws InputError unless `start_names` has the word.
StartMethod start_named(std::string_view word);

}  // namespace kmbench::engine
