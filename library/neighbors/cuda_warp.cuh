// A warp searches for 32 neighbouring points of the tree together: first among themselves, then among the siblings of
// each of their ancestors in turn. The lanes take a node's children to find those within reach of the warp, then their
// own points to test each of those.
#pragma once

#include "library/neighbors/cuda_tree.cuh"

namespace kmbench::engine::gpu {

/// A point or a corner: in registers if d is known, and otherwise where it lies.
template <unsigned D, class Stored>
struct Values {
  Pack<Stored, point_size(D)> values;
  __device__ explicit Values(const Stored* from)
      : values(*reinterpret_cast<const Pack<Stored, point_size(D)>*>(from)) {}
  __device__ Stored operator[](unsigned at) const { return values.at[at]; }
};
template <class Stored>
struct Values<0, Stored> {
  const Stored* values;
  __device__ explicit Values(const Stored* from) : values(from) {}
  __device__ Stored operator[](unsigned at) const { return values[at]; }
};

/// `D` is d, or 0 for any.
template <unsigned D, class Stored>
struct WarpSearch {
  using Point = Values<D, Stored>;

  const Tree<Stored>& tree;
  Point own;
  const Stored* own_box;    ///< of the first of the warp's four leaves
  Stored limit = INFINITY;  ///< nothing whose first distance is greater can be a neighbour

  /// `at` is this lane's place in the tree.
  __device__ WarpSearch(const Tree<Stored>& of, unsigned at)
      : tree(of),
        own(point(at)),
        own_box(tree.boxes + std::size_t{(at - lane()) / leaf_points} * 2 * point_size(d())) {}

  __device__ unsigned d() const { return D != 0 ? D : tree.d; }
  __device__ unsigned index() const { return as_index(own[d()]); }
  __device__ const Stored* box(unsigned level, unsigned node) const {
    return tree.boxes + std::size_t{tree.first[level] + node} * 2 * point_size(d());
  }

  template <class Real, class Difference>
  __device__ Real squared(const Difference& difference) const {
    Real sum = difference(0) * difference(0);
    for (unsigned c = 1; c < d(); ++c) {
      if constexpr (std::is_same_v<Real, float>) {
        sum = fmaf(difference(c), difference(c), sum);
      } else {
        sum += difference(c) * difference(c);
      }
    }
    return sum;
  }

  template <class Real, class Other>
  __device__ Real distance_to(const Other& other) const {
    return squared<Real>([&](unsigned c) { return static_cast<Real>(own[c]) - static_cast<Real>(other(c)); });
  }

  __device__ Point point(unsigned place) const { return Point(tree.points + std::size_t{place} * point_size(d())); }

  /// A bit for each of a group's boxes that is within the search radius of one of the warp's four leaves.
  __device__ unsigned within_reach(unsigned level, unsigned group) const {
    Stored radius = limit;
    for (unsigned apart = 1; apart < leaf_points; apart *= 2)
      radius = fmax(radius, __shfl_xor_sync(all_lanes, radius, apart));
    const unsigned node = group * fan + lane();
    const Stored* corners = box(level, min(node, tree.count[level] - 1));
    const Point low(corners);
    const Point high(corners + point_size(d()));
    bool within = false;
    for (unsigned leaf = 0; leaf < 32 / leaf_points; ++leaf) {
      const Point own_low(own_box + 2 * leaf * point_size(d()));
      const Point own_high(own_box + (2 * leaf + 1) * point_size(d()));
      const Stored distance = squared<Stored>(
          [&](unsigned c) { return fmax(fmax(low[c] - own_high[c], own_low[c] - high[c]), Stored{0}); });
      within |= distance <= __shfl_sync(all_lanes, radius, leaf * leaf_points);
    }
    return __ballot_sync(all_lanes, within && node < tree.count[level]);
  }

  /// Everything under a group's boxes but `done`. Lane l keeps what is left to visit at level l.
  template <class Wanted, class Compare>
  __device__ void descend(unsigned top, unsigned group, unsigned done, const Wanted& wanted, const Compare& compare) {
    unsigned left = 0;
    unsigned open = within_reach(top, group) & ~done;
    for (unsigned level = top; open != 0 || level < top;) {
      if (open == 0) {
        open = __shfl_sync(all_lanes, left, ++level);
        group /= fan;
        continue;
      }
      const unsigned node = group * fan + lowest_bit(open);
      open &= open - 1;
      if (!wanted(box(level, node))) continue;
      if (level == 0) {
        compare(node);
        continue;
      }
      if (lane() == level) left = open;
      group = node;
      open = within_reach(--level, group);
    }
  }

  /// Calls compare(leaf) for the leaves beyond the warp's own whose boxes, and their ancestors', are all `wanted`.
  template <class Wanted, class Compare>
  __device__ void search_outwards(unsigned at, const Wanted& wanted, const Compare& compare) {
    for (unsigned level = 0, node = (at - lane()) / leaf_points; level < tree.depth; ++level, node /= fan)
      descend(level, node / fan, (level == 0 ? 0xfU : 1U) << node % fan, wanted, compare);
  }
};

}  // namespace kmbench::engine::gpu
