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
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "library/distance/int8.hpp"

namespace kmbench::engine::int8 {

/// At least how far a centre moved, from the sum of its squared steps. Only one that stayed has a move of zero.
KMBENCH_HOST_DEVICE inline float move_of(double squares, bool moved) {
  return moved ? static_cast<float>(sqrt(squares) * (1 + 0x1p-20) + 0x1p-60) : 0;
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
  unsigned shift = 0;
  std::size_t size = 0;

  static GapSample of_points(std::size_t n) {
    const auto shift = static_cast<unsigned>(std::bit_width((n - 1) / 512));
    return {shift, ((n - 1) >> shift) + 1};
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE bool has(std::size_t row) const { return (row >> shift << shift) == row; }
};

/// A scorer's costs for one point, in units of scoring it against one centre.
struct Costs {
  std::size_t tile;  ///< centres are scored in multiples of this
  double row;        ///< of fetching and ranking a point, which a long product mostly hides
  double recheck;
};

struct Plan {
  bool afresh = true;  ///< every point is scored against every centre, and the kept bounds are not read
  float slow = 0;      ///< the greatest move of a centre that is not fast
  std::vector<std::uint32_t> fast;
};

/// The cheapest way through the next round. It decides only the time, and never the answer.
Plan plan_round(std::span<const float> moves, std::span<const float> gaps, const Costs& costs);

}  // namespace kmbench::engine::int8
