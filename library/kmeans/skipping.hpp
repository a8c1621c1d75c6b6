// How the `int8` strategies skip points.
//
// In many columns the second-nearest centre is seldom much farther than the nearest, so one bound for all the others
// (Hamerly, 2010) is used up at once. Here a point keeps a lower bound on its distance to each of the 16 centres on its
// shortlist, one for all the rest, and an upper bound for its own centre. A listed bound falls by that centre's own
// move (Elkan, 2003), and the bound for the rest by the greatest move. A few centres move much farther than most, so
// these fast ones are scored against every point and left out of that greatest move.
//
// A centre is a candidate while its lower bound does not exceed the upper bound. With one candidate the point is
// skipped. With several they are rechecked. Once the rest may hold one, the point is scored against all the centres.
//
// A kept bound shares 32 bits with its centre's index. From some 65,536 centres on it is therefore coarser, and fewer
// points are skipped.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kmbench/shape.hpp"
#include "library/distance/int8.hpp"
#include "library/kmeans/rules.hpp"

namespace kmbench::engine::int8 {

inline constexpr const char* takes = "up to 65,536 columns and 4,194,304 centres, which start near the points";

constexpr bool can_take(const Shape& shape) { return shape.d <= most_columns && shape.k <= most_centres; }

/// The rechecked distances at which a round gives up. `scoring` of them take as long as the next strategy needs for a
/// point. A whole shortlist of stale bounds says nothing against the product.
KMBENCH_HOST_DEVICE inline std::size_t most_work(std::size_t n, std::size_t scoring, bool afresh) {
  return n * (scoring + 8 + (afresh ? 0 : shortlist_size)) + 1024;
}

/// As `scoring`, for a strategy that is forced.
inline constexpr std::size_t never_gives_up = std::size_t{1} << 30;

/// At least how far a centre moved, once that is scaled. Only one that stayed has a move of zero.
KMBENCH_HOST_DEVICE inline float move_of(double squared_move, double scale) {
  return has_moved(squared_move)
             ? static_cast<float>(fmin(sqrt(squared_move) * scale, 0x1p100) * (1 + 0x1p-20) + 0x1p-60)
             : 0;
}

// Both round outwards, and leave a bound as it is for a centre that stayed.
KMBENCH_HOST_DEVICE inline float lowered(float bound, float move) {
  const float left = bound > move ? bound - move : 0;
  return left * (move == 0 ? 1 : 1 - 0x1p-22F);
}
KMBENCH_HOST_DEVICE inline float raised(float bound, float move) {
  return (bound + move) * (move == 0 ? 1 : 1 + 0x1p-22F);
}

/// A kept key after its centre's move. A fast centre's is dropped, since it is scored again.
KMBENCH_HOST_DEVICE inline Key drifted(const Keys& keys, Key key, float move, float slow) {
  const Key lower = keys.make(lowered(keys.floor(key), move), keys.index(key));
  return key == no_key || move > slow ? no_key : lower;
}

/// Puts a key in place of the greatest in a list, if it is less. Returns the one that is left out.
template <unsigned Size>
KMBENCH_HOST_DEVICE Key insert(Key* list, Key key) {
  for (unsigned place = 0; place < Size; ++place) {
    const Key held = list[place];
    list[place] = held < key ? held : key;
    key = held < key ? key : held;
  }
  return key;
}

/// How far the centres may drift before a point's kept bounds rule out none of them.
KMBENCH_HOST_DEVICE inline float gap_of(const Keys& keys, const Key* list, Limits limits) {
  Key farthest = 0;
  for (unsigned at = 0; at < shortlist_size; ++at)
    farthest = list[at] > farthest && list[at] != no_key ? list[at] : farthest;
  return fminf(limits.rest, keys.floor(farthest)) - limits.upper;
}

/// For every 2^shift-th point, that gap is noted whenever it is scored against all the centres.
struct GapSample {
  static constexpr std::size_t most = 512;

  unsigned shift = 0;
  std::size_t size = 0;

  static GapSample of_points(std::size_t n) {
    const auto shift = static_cast<unsigned>(std::bit_width((n - 1) / most));
    return {shift, ((n - 1) >> shift) + 1};
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE bool has(std::size_t row) const { return (row >> shift << shift) == row; }
};

/// A scorer's costs for one point, in units of scoring it against one centre.
struct Costs {
  std::size_t tile;  ///< centres are scored in multiples of this
  double row;        ///< of fetching and ranking a point, which a long product mostly hides
  double recheck;

  [[nodiscard]] KMBENCH_HOST_DEVICE double product(std::size_t centres) const {
    return centres > 0 ? hypot(row, static_cast<double>(centres)) : 0;
  }

  /// Of a round in which `fast` centres are scored, and the others move up to `slow`; most move `usual`.
  /// `used_up(loss)` is the share of the points whose gap a round uses up, if each takes that much from it.
  template <class UsedUp>
  [[nodiscard]] KMBENCH_HOST_DEVICE double of_skipping(std::size_t k, std::size_t fast, float slow, float usual,
                                                       const UsedUp& used_up) const {
    // Stale bounds leave more candidates to recheck than fresh ones.
    return recheck * used_up(2 * usual) + product(fast) + product(k) * used_up(slow + usual);
  }
};

/// The chance that a round uses up a gap, if each takes `loss` from it.
KMBENCH_HOST_DEVICE inline float chance_used_up(float gap, float loss) { return gap > loss ? loss / gap : 1; }

/// The numbers of tiles of fast centres that a plan tries: from this, each is two thirds of the last, down to 0.
KMBENCH_HOST_DEVICE inline std::size_t most_fast_tiles(std::size_t k, const Costs& costs) { return k / 2 / costs.tile; }

struct Plan {
  bool afresh = true;  ///< every point is scored against every centre, and the kept bounds are not read
  float slow = 0;      ///< the greatest move of a centre that is not fast
  std::vector<std::uint32_t> fast;
};

/// The cheapest way through the next round. It decides only the time, and never the answer.
Plan plan_round(std::span<const float> moves, std::span<const float> gaps, const Costs& costs);

}  // namespace kmbench::engine::int8
