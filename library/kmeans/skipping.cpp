#include "library/kmeans/skipping.hpp"

#include <algorithm>
#include <functional>

namespace kmbench::engine::int8 {
namespace {

/// The share of the points whose gap is used up in a round, if each round takes `loss` from it.
double share_used_up(std::span<const float> gaps, float loss) {
  float total = 0;
  for (const float gap : gaps) total += gap > loss ? loss / gap : 1;
  return total / static_cast<double>(gaps.size());
}

}  // namespace

Plan plan_round(std::span<const float> moves, std::span<const float> gaps, const Costs& costs) {
  const std::size_t k = moves.size();
  std::vector<float> ranked(moves.begin(), moves.end());
  std::size_t unranked = k;
  // The move that `count` others exceed. Each call asks for a smaller count.
  const auto move_after = [&](std::size_t count) {
    const auto place = ranked.begin() + static_cast<std::ptrdiff_t>(count);
    std::nth_element(ranked.begin(), place, ranked.begin() + static_cast<std::ptrdiff_t>(unranked), std::greater());
    unranked = count + 1;
    return *place;
  };

  // Stale bounds leave more candidates to recheck than fresh ones.
  const float usual = move_after(k / 2);
  const double rechecks = costs.recheck * share_used_up(gaps, 2 * usual);
  const auto product = [&](std::size_t count) { return count > 0 ? std::hypot(costs.row, count) : 0; };
  const double whole = product(k);
  double least = whole;
  Plan plan;
  for (std::size_t tiles = k / 2 / costs.tile;; tiles = tiles * 2 / 3) {
    const std::size_t count = tiles * costs.tile;
    const float slow = move_after(count);
    const double cost = rechecks + product(count) + whole * share_used_up(gaps, slow + usual);
    if (cost <= least) {
      least = cost;
      plan.afresh = false;
      plan.slow = slow;
    }
    if (tiles == 0) break;
  }
  for (std::uint32_t j = 0; j < k && !plan.afresh; ++j) {
    if (moves[j] > plan.slow) plan.fast.push_back(j);
  }
  return plan;
}

}  // namespace kmbench::engine::int8
