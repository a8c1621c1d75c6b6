// What a fit is asked for, and what it returns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "kmbench/error.hpp"
#include "kmbench/kmeans.hpp"
#include "kmbench/matrix.hpp"

namespace kmbench {

/// Borrows a contiguous, row-major array of uint8_t, uint16_t, float, double, Float16 or BFloat16 as points of `d`
/// columns.
template <std::ranges::contiguous_range Array>
Points points_of(const Array& values, std::size_t d) {
  const auto count = static_cast<std::size_t>(std::ranges::size(values));
  if (d == 0 || count % d != 0) {
    throw InputError(std::to_string(count) + " values are not whole rows of " + std::to_string(d) + " columns");
  }
  return {std::ranges::data(values), ElementOf<std::ranges::range_value_t<Array>>::value, count / d, d};
}

/// Borrows compressed sparse rows of `d` columns. The values are float or double, and the indices int32_t or int64_t.
/// PreparedData, PreparedCentres and `fit_batch` take such a view on the CPU. A GPU refuses it.
template <std::ranges::contiguous_range Values, std::ranges::contiguous_range Indices>
MatrixView csr_view(const Values& values, const Indices& columns, const Indices& row_starts, std::size_t d) {
  if (std::ranges::empty(row_starts) || std::ranges::size(values) != std::ranges::size(columns))
    throw InputError("sparse rows need a column for each value, and one more start than there are rows");
  MatrixView view{std::ranges::data(values), ElementOf<std::ranges::range_value_t<Values>>::value,
                  std::ranges::size(row_starts) - 1, d};
  view.sparse = {std::ranges::data(row_starts), std::ranges::data(columns), std::ranges::size(values),
                 sizeof(std::ranges::range_value_t<Indices>)};
  return view;
}

/// All that a fit is asked for, besides its points.
struct FitOptions {
  std::size_t k = 0;                ///< may be left 0 when `start` is given
  std::string init = "auto";        ///< or "search", "kmeans++", "sampled-kmeans++", "median-cut", "random", "first"
  std::span<const double> start{};  ///< k rows of centres, in place of `init`
  std::uint64_t seed = 1;
  int restarts = 1;                ///< tries this many seeds from `seed` on, and keeps the least inertia
  int max_iter = 300;              ///< 0 only labels the points
  bool integer_centroids = false;  ///< truncates each mean; the points must be whole and not negative
  int threads = 0;                 ///< 0 takes the context's; see ContextOptions::threads
  std::string implementation{};    ///< "tuned-cpu" or "tuned-cuda"; empty takes the context's, or the faster
  /// Forces one of `strategies`, and the fit throws Declined if that one does not apply. Empty lets the engine choose.
  std::string strategy{};
  std::span<const double> weights{};  ///< one for each point, or none
  Metric metric = Metric::euclidean;
  EmptyClusters empty = EmptyClusters::keep;
  double tol = 0;  ///< also stops once the centres move by this share of the columns' mean variance
  /// Say Memory::device if `start`, or `weights`, is on the context's GPU.
  Memory start_memory = Memory::host;
  Memory weights_memory = Memory::host;
  int passes = 0;  ///< of the search, which "auto" then takes; 0 leaves the number to the engine
  /// Every cluster gets at least and at most so many points, which then need not go to their nearest centres. 0 is no
  /// bound. They do not go with weights or sparse rows.
  std::size_t size_min = 0;
  std::size_t size_max = 0;
  bool with_distances = false;  ///< a `Fit` gets its `squared_distances`

  [[nodiscard]] bool bounds_sizes() const { return size_min > 0 || size_max > 0; }
};

/// What a fit returns besides its arrays.
struct FitSummary {
  int iterations = 0;
  bool converged = false;
  double inertia = 0;
  std::size_t empty_clusters = 0;  ///< that no point is labelled with
  /// These tell of too few distinct points, of empty clusters, or of stopping at the limit. A fit with a `max_iter` of
  /// 0 gets neither of the last two.
  std::vector<std::string> notices{};
  std::string implementation{};
  std::string strategy{};  ///< that made the rounds; "a+b" if a handed over to b
};

/// The caller's own arrays for an answer, all in one kind of memory. A fit needs the centres, the labels and the
/// counts.
struct FitOutput {
  double* centres = nullptr;      ///< k rows of d
  Labels labels{};                ///< one for each point, of 1, 2 or 4 bytes and at least `label_width(k)`
  std::size_t* counts = nullptr;  ///< k
  Memory memory = Memory::host;
  double* squared_distances = nullptr;  ///< of each point from its own centre, if they are wanted
};

/// A whole answer, in host memory of its own. It can be moved, but not copied.
class Fit : public FitSummary {
 public:
  Fit(std::size_t n, std::size_t d, std::size_t k, bool with_distances = false)
      : counts(k), squared_distances(with_distances ? n : 0), memory_(n, d, k) {
    centres = memory_.centres;
    labels = memory_.labels;
  }

  [[nodiscard]] FitOutput output() {
    return {centres.data(), labels, counts.data(), Memory::host,
            squared_distances.empty() ? nullptr : squared_distances.data()};
  }

  std::span<double> centres;        ///< k rows of d
  Labels labels;                    ///< read them with `labels.at(i)`; they have the narrowest type that holds them
  std::vector<std::size_t> counts;  ///< of each cluster's points
  std::vector<double> squared_distances;  ///< of each point from its own centre, if the options ask for them

 private:
  KMeansResult memory_;
};

}  // namespace kmbench
