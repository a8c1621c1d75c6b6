// A warp searches for 32 neighbouring points together: first among themselves, then among the siblings of each of their
// ancestors in turn. The lanes take a node's children to find those within reach of the warp, then their own points to
// test each of those.
//
// Where float32 holds the points, every distance is first taken roughly, and only those that rough.hpp cannot rule out
// are taken again by the contract's formula. cpu_search.cpp says why that formula is safe on boxes too.
#include "library/distance/filter.hpp"
#include "library/distance/rough.hpp"
#include "library/neighbors/cuda.hpp"
#include "library/neighbors/cuda_tree.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 128;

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
struct Searcher {
  using Point = Values<D, Stored>;
  static constexpr bool rough = std::is_same_v<Stored, float>;

  const Tree<Stored>& tree;
  Point own;
  const Stored* own_box;  ///< of the first of the warp's four leaves
  double best = INFINITY;
  Stored limit = INFINITY;  ///< nothing whose first distance is greater can be the neighbour
  unsigned nearest = 0;

  __device__ unsigned d() const { return D != 0 ? D : tree.d; }
  __device__ const Stored* box(unsigned level, unsigned node) const {
    return tree.boxes + std::size_t{tree.first[level] + node} * 2 * point_size(d());
  }
  __device__ bool beats(double distance, unsigned index) const {
    return distance < best || (distance == best && index < nearest);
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

  /// Takes `Count` points' first distances, and then the exact ones of each lane's contenders. Among the warp's own
  /// points there is no limit yet, but the closest is usually clear of the rest.
  template <unsigned Count>
  __device__ void compare(unsigned first, unsigned self) {
    Stored least = INFINITY;
    Stored second = INFINITY;
    unsigned closest = 0;
    unsigned open = 0;
#pragma unroll 8
    for (unsigned p = 0; p < Count; ++p) {
      const Point other = point(first + p);
      const Stored distance = distance_to<Stored>([&](unsigned c) { return other[c]; });
      if constexpr (Count > leaf_points) {
        if (as_index(other[d()]) == self) continue;
        closest = distance < least ? p : closest;
        second = fmin(second, fmax(distance, least));
        least = fmin(least, distance);
      }
      open |= distance <= limit ? 1U << p : 0;
    }
    if (Count > leaf_points && second > (rough ? RoughBound(d()).beyond(least) : least)) open = 1U << closest;
    for (; open != 0; open &= open - 1) {
      const Point other = point(first + lowest_bit(open));
      const double distance = distance_to<double>([&](unsigned c) { return other[c]; });
      if (!beats(distance, as_index(other[d()]))) continue;
      best = distance;
      nearest = as_index(other[d()]);
      limit = rough ? RoughBound(d()).beyond(static_cast<float>(distance)) : static_cast<Stored>(distance);
    }
    __syncwarp();
  }

  /// Whether the box might hold a better neighbour for any of the warp's points.
  __device__ bool wanted(const Stored* corners) const {
    const Point low(corners);
    const Point high(corners + point_size(d()));
    const auto closest = [&](unsigned c) { return fmin(fmax(own[c], low[c]), high[c]); };
    if constexpr (rough) {
      const float distance = distance_to<float>(closest);
      if (__any_sync(all_lanes, distance <= limit) == 0) return false;
      // Entering a box is always safe, so only what may be a tie needs the exact test.
      if (__any_sync(all_lanes, distance < 0.99F * (limit - 2 * RoughBound::tiny)) != 0) return true;
    }
    return __any_sync(all_lanes, beats(distance_to<double>(closest), as_index(low[d()]))) != 0;
  }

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
  __device__ void descend(unsigned top, unsigned group, unsigned done) {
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
        compare<leaf_points>(node * leaf_points, 0);
        continue;
      }
      if (lane() == level) left = open;
      group = node;
      open = within_reach(--level, group);
    }
  }
};

template <unsigned D, class Stored>
__global__ void __launch_bounds__(threads, sizeof(Stored) == 4 ? 8 : 4)
    search_kernel(const __grid_constant__ Tree<Stored> tree, std::uint32_t* neighbours, double* distances) {
  const auto at = static_cast<unsigned>(cuda::thread_index());
  if (at - lane() >= tree.n) return;
  const std::size_t size = point_size(D != 0 ? D : tree.d);
  unsigned node = (at - lane()) / leaf_points;
  Searcher<D, Stored> searcher{tree, Values<D, Stored>(tree.points + at * size), tree.boxes + node * 2 * size};
  const unsigned i = as_index(searcher.own[searcher.d()]);
  searcher.template compare<32>(at - lane(), i);
  for (unsigned level = 0; level < tree.depth; ++level, node /= fan)
    searcher.descend(level, node / fan, (level == 0 ? 0xfU : 1U) << node % fan);
  if (at >= tree.n) return;
  neighbours[i] = searcher.nearest;
  distances[i] = sqrt(searcher.best);
}

template <class Stored>
void search(const Gpu& gpu, const Points& points, const std::uint32_t* order, std::uint32_t* neighbours,
            double* distances) {
  cuda::Array<Stored> memory;
  const Tree<Stored> tree = build_tree(gpu, points, order, memory);
  const auto kernel = points.d == 3   ? search_kernel<3, Stored>
                      : points.d == 2 ? search_kernel<2, Stored>
                                      : search_kernel<0, Stored>;
  kernel<<<cuda::blocks_for(points.n, threads), threads, 0, gpu.stream()>>>(tree, neighbours, distances);
  cuda::check_launch("the search");
}

}  // namespace

void search_in_order(const Gpu& gpu, const Points& points, const std::uint32_t* order, std::uint32_t* neighbours,
                     double* distances) {
  points.visit_any(
      [&](const auto* x) { search<Converter<Pointee<decltype(x)>>>(gpu, points, order, neighbours, distances); });
}

}  // namespace kmbench::engine::gpu
