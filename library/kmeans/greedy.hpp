// Greedy k-means++ on all the rows of a small problem. One GPU block can do it, so a batch chooses all its starts at
// once. The host and the GPU follow these rules, and choose the same rows.
//
// A row's chance is its share of the weight times its squared distance from the rows chosen so far. Each step draws
// `draws` rows, and keeps the one that lowers the total most. Chances and gains are rounded down to whole units, whose
// sums are exact in any order.
//
// All the draws of a step may miss the last of many separate clusters. So where the total falls steeply, a few more
// than k rows are chosen, and those that gained least are left out.
#pragma once

#include <vector>

#include <functional>
#include "library/core/exact_sum.hpp"
#include "library/core/random.hpp"

namespace kmbench::engine::greedy {

inline constexpr unsigned draws = 8;
/// Row i is in class i % `classes`. A draw goes through the rows class by class.
inline constexpr unsigned classes = 256;
inline constexpr std::size_t most_columns = 512;
inline constexpr std::size_t most_centres = 256;

/// On more, k-means++ is quicker with a coreset.
constexpr bool is_small(std::size_t n, std::size_t d, std::size_t k) {
  return k <= most_centres && n <= 0x10000 && d <= most_columns && n * d <= 0x100000 && n * k * (d + 8) <= 0x1800000;
}

constexpr std::size_t most_steps(std::size_t k) { return k > 1 ? k + k / 8 + 8 : 1; }

/// Whether to go on past k rows, from the total chances after one step and after k.
constexpr bool wants_spares(double first_total, double total) { return 4 * total < first_total; }

/// How many steps gained more than this one, or as much and sooner. The first step's gain is infinite.
KMBENCH_HOST_DEVICE inline std::size_t rank_of(std::size_t step, const double* gains, std::size_t steps) {
  std::size_t rank = 0;
  for (std::size_t other = 0; other < steps; ++other)
    rank += gains[other] > gains[step] || (gains[other] == gains[step] && other < step) ? 1U : 0U;
  return rank;
}

/// How many units make 1, given the greatest chance. The units of 65,536 rows then stay below 2^52.
KMBENCH_HOST_DEVICE inline double unit_scale(double greatest) {
  const int exponent = greatest > 0 ? 35 - ilogb(greatest) : 0;
  return ldexp(1.0, exponent < 1000 ? exponent : 1000);
}

/// The row that holds a draw's unit. `ends` are the classes' running totals of units(row), and the last is not 0.
template <class Units>
KMBENCH_HOST_DEVICE std::size_t drawn_row(const Random& random, std::size_t draw, const double* ends,
                                          const Units& units) {
  const double total = ends[classes - 1];
  double mark = fmin(floor(random.uniform_after(draw) * total), total - 1);
  std::size_t row = 0;
  for (unsigned step = classes / 2; step > 0; step /= 2) row += ends[row + step - 1] <= mark ? step : 0;
  if (row > 0) mark -= ends[row - 1];
  for (mark -= units(row); mark >= 0; mark -= units(row)) row += classes;
  return row;
}

/// The first of the greatest.
KMBENCH_HOST_DEVICE inline unsigned best_draw(const double* gains) {
  unsigned best = 0;
  for (unsigned draw = 1; draw < draws; ++draw) best = gains[draw] > gains[best] ? draw : best;
  return best;
}

/// For points in host memory. It returns fewer than k rows if no other has a chance.
std::vector<std::size_t> choose_rows(const Points& points, std::span<const double> weights, std::size_t k,
                                     const Random& random, int threads, const std::function<void()>& between_steps);

}  // namespace kmbench::engine::greedy
