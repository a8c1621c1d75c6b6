// A weighted sample that stands for all of a job's rows when a start is chosen.
#pragma once

#include <functional>

#include "library/core/random.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine {

struct Coreset {
  std::vector<std::size_t> rows;  ///< among all the ranks'
  std::vector<double> weights;    ///< of the rows that each stands for, the greatest being 1
};

/// The most rows that the coreset for k centres has, but for a few that stand alone.
constexpr std::size_t coreset_rows(std::size_t n, std::size_t k) {
  const std::size_t wanted = std::max(std::clamp<std::size_t>(32 * k, 8192, 32768), 8 * k);
  return n <= wanted + wanted / 2 ? n : wanted;
}

/// A place, with a chance in proportion to its share. `ends` are the shares' running totals.
inline std::size_t draw_share(std::span<const double> ends, Random& random) {
  const double mark = std::min(random.uniform() * ends.back(), std::nextafter(ends.back(), 0));
  return static_cast<std::size_t>(std::ranges::upper_bound(ends, mark) - ends.begin());
}

/// Up to `count` different rows, each drawn with a chance in proportion to its weight, in the order drawn.
std::vector<std::size_t> draw_by_weight(JobRows& rows, std::size_t count, Random& random);

/// `count` rows, drawn in the same way but with repeats, so that they can stand for the table without weights.
std::vector<std::size_t> resample_by_weight(JobRows& rows, std::size_t count, Random& random);

/// Of about `size` rows. Each pass adds so many pilots. It calls `between_passes`, which may throw, as it goes.
Coreset coreset_of(JobRows& rows, std::size_t size, std::size_t pilots_each, Random& random,
                   const std::function<void()>& between_passes);

}  // namespace kmbench::engine
