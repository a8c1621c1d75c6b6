#include "bench/compare/ratio.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

namespace kmbench::bench {
namespace {

/// The largest r for which, with no real difference, fewer than r of the few × many ratios fall below 1 with a chance
/// of at most 2.5%.
std::size_t outer_rank(std::size_t few, std::size_t many) {
  const auto pairs = static_cast<double>(few * many);
  // The normal approximation, where it is good and the exact count would be slow.
  if (few > 40) {
    const double deviation = std::sqrt(pairs * static_cast<double>(few + many + 1) / 12);
    return static_cast<std::size_t>(std::lround(pairs / 2 - 1.96 * deviation));
  }
  // The orderings with u such ratios are counted by the coefficient of qᵘ in the product of (1 − qᵐᵃⁿʸ⁺ⁱ) / (1 − qⁱ).
  std::vector<double> ways(few * many / 2 + 1);
  ways.front() = 1;
  double orderings = 1;
  for (std::size_t i = 1; i <= few; ++i) {
    for (std::size_t u = ways.size(); u-- > many + i;) ways[u] -= ways[u - many - i];
    for (std::size_t u = i; u < ways.size(); ++u) ways[u] += ways[u - i];
    orderings = orderings * static_cast<double>(many + i) / static_cast<double>(i);
  }
  std::partial_sum(ways.begin(), ways.end(), ways.begin());
  return static_cast<std::size_t>(std::ranges::upper_bound(ways, orderings / 40) - ways.begin());
}

/// The ratio of this rank, from 1, among all of after[j] / before[i]. Both are sorted. There may be too many ratios to
/// list, so it bisects on their value.
double ranked_ratio(std::span<const double> before, std::span<const double> after, std::size_t rank) {
  const auto count_up_to = [&](double limit) {
    std::size_t count = 0;
    std::size_t j = 0;
    for (const double old : before) {
      while (j < after.size() && after[j] / old <= limit) ++j;
      count += j;
    }
    return count;
  };
  double low = 0;
  double high = after.back() / before.front();
  for (double middle = high / 2; low < middle && middle < high; middle = std::midpoint(low, high)) {
    (count_up_to(middle) >= rank ? high : low) = middle;
  }
  return high;
}

}  // namespace

Estimate independent_ratio(std::span<const double> before, std::span<const double> after) {
  std::vector<double> bottom(before.begin(), before.end());
  std::vector<double> top(after.begin(), after.end());
  std::ranges::sort(bottom);
  std::ranges::sort(top);
  const auto ranked = [&](std::size_t rank) { return ranked_ratio(bottom, top, rank); };
  const std::size_t pairs = bottom.size() * top.size();
  const double middle = std::sqrt(ranked((pairs + 1) / 2) * ranked(pairs / 2 + 1));
  const std::size_t rank = outer_rank(std::min(bottom.size(), top.size()), std::max(bottom.size(), top.size()));
  if (rank == 0) return {middle};
  return {middle, ranked(rank), ranked(pairs + 1 - rank)};
}

Estimate paired_ratio(std::span<const double> before, std::span<const double> after) {
  std::vector<double> ratios(before.size());
  std::ranges::transform(after, before, ratios.begin(), std::divides());
  return estimate(ratios);
}

}  // namespace kmbench::bench
