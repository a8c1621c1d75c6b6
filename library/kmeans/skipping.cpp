#include "library/kmeans/skipping.hpp"

#include <algorithm>
#include <functional>

namespace kmbench::engine::int8 {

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

  const auto used_up = [&](float loss) {
    float total = 0;
    for (const float gap : gaps) total += chance_used_up(gap, loss);
    return total / static_cast<double>(gaps.size());
  };

  const float usual = move_after(k / 2);
  double least = costs.product(k);
  Plan plan;
  for (std::size_t tiles = most_fast_tiles(k, costs);; tiles = tiles * 2 / 3) {
    const float slow = move_after(tiles * costs.tile);
    const double cost = costs.of_skipping(k, tiles * costs.tile, slow, usual, used_up);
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
