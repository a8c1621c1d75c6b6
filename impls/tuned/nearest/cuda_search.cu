// Points in spatial order, eight to a leaf, under a tree of boxes with 32 children to a node. A warp searches for 32
// neighbouring points together: first among themselves, then among the siblings of each of their ancestors in turn. The
// lanes take a node's children to find those within reach of the warp, then their own points to test each of those.
//
// All is float64, so there is no error bound to prove; cpu_search.cpp gives the argument.
#include "impls/tuned/cuda/launch.cuh"
#include "impls/tuned/nearest/cuda.hpp"

namespace kmbench::tuned::gpu {
namespace {

constexpr unsigned threads = 128;
constexpr unsigned leaf_points = 8;
constexpr unsigned fan = 32;
constexpr unsigned most_levels = 6;

/// A point is d coordinates and its index; a box is d low and d high coordinates and the lowest index inside. Both are
/// padded to whole 16-byte loads. The last warp's points are made up with copies of the last.
struct Tree {
  double* points;
  double* boxes;
  unsigned n;
  unsigned d;
  unsigned depth;
  unsigned first[most_levels];  ///< node of each level
  unsigned count[most_levels];
};

KMBENCH_HOST_DEVICE constexpr std::size_t point_size(std::size_t d) { return (d + 2) / 2 * 2; }
KMBENCH_HOST_DEVICE constexpr std::size_t box_size(std::size_t d) { return 2 * d + 2; }

__device__ double smaller(double a, double b) { return a < b ? a : b; }
__device__ double larger(double a, double b) { return a > b ? a : b; }
__device__ double as_slot(unsigned index) { return __hiloint2double(0, static_cast<int>(index)); }
__device__ unsigned as_index(double slot) { return static_cast<unsigned>(__double2loint(slot)); }

/// Each group of `width` lanes writes the box around its lanes' boxes. An index orders as its slot does.
template <class Corner>
__device__ void enclose(unsigned d, unsigned width, const Corner& corner, double* box) {
  for (unsigned at = 0; at <= 2 * d; ++at) {
    double value = corner(at);
    for (unsigned apart = 1; apart < width; apart *= 2) {
      const double other = __shfl_xor_sync(all_lanes, value, apart);
      value = at >= d && at < 2 * d ? larger(value, other) : smaller(value, other);
    }
    if (lane() % width == at % width) box[at] = value;
  }
}

__global__ void leaves_kernel(Points points, const std::uint32_t* order, const __grid_constant__ Tree tree) {
  const std::size_t at = cuda::thread_index();
  if (at - lane() >= tree.n) return;
  const auto last = static_cast<unsigned>(min(at, std::size_t{tree.n - 1}));
  const unsigned i = order != nullptr ? order[last] : last;
  double* point = tree.points + at * point_size(tree.d);
  const auto value = [&](unsigned c) {
    return c < tree.d ? cuda::element(points, std::size_t{i} * tree.d + c) : as_slot(i);
  };
  for (unsigned c = 0; c <= tree.d; c += 2) *reinterpret_cast<double2*>(point + c) = {value(c), value(c + 1)};
  enclose(
      tree.d, leaf_points, [&](unsigned c) { return value(c < tree.d ? c : c - tree.d); },
      tree.boxes + at / leaf_points * box_size(tree.d));
}

__global__ void parents_kernel(const __grid_constant__ Tree tree, unsigned level) {
  const std::size_t at = cuda::thread_index();
  if (at / fan >= tree.count[level]) return;
  const double* child =
      tree.boxes + (tree.first[level - 1] + min(at, std::size_t{tree.count[level - 1] - 1})) * box_size(tree.d);
  enclose(
      tree.d, fan, [&](unsigned c) { return child[c]; },
      tree.boxes + (tree.first[level] + at / fan) * box_size(tree.d));
}

/// A point or a box: in registers if its size is known, and otherwise where it lies.
template <unsigned Size>
struct Values {
  Pack<double, Size> values;
  __device__ explicit Values(const double* from) : values(*reinterpret_cast<const Pack<double, Size>*>(from)) {}
  __device__ double operator[](unsigned at) const { return values.at[at]; }
};
template <>
struct Values<0> {
  const double* values;
  __device__ explicit Values(const double* from) : values(from) {}
  __device__ double operator[](unsigned at) const { return values[at]; }
};

/// `D` is d, or 0 for any.
template <unsigned D>
struct Searcher {
  using Point = Values<D != 0 ? point_size(D) : 0>;
  using Box = Values<D != 0 ? box_size(D) : 0>;

  const Tree& tree;
  Point own;
  const double* own_leaves;
  double best = INFINITY;
  unsigned nearest = 0;

  __device__ unsigned d() const { return D != 0 ? D : tree.d; }
  __device__ Box box(unsigned level, unsigned node) const {
    return Box(tree.boxes + (tree.first[level] + node) * box_size(d()));
  }
  __device__ bool beats(double distance, unsigned index) const {
    return distance < best || (distance == best && index < nearest);
  }

  template <class Difference>
  __device__ double squared(const Difference& difference) const {
    double sum = difference(0) * difference(0);
    for (unsigned c = 1; c < d(); ++c) sum += difference(c) * difference(c);
    return sum;
  }

  template <bool Own>
  __device__ void compare(std::size_t leaf) {
#pragma unroll
    for (unsigned p = 0; p < leaf_points; ++p) {
      const Point other(tree.points + (leaf * leaf_points + p) * point_size(d()));
      const double distance = squared([&](unsigned c) { return own[c] - other[c]; });
      const unsigned index = as_index(other[d()]);
      if (beats(distance, index) && !(Own && index == as_index(own[d()]))) {
        best = distance;
        nearest = index;
      }
    }
  }

  /// Whether the box might hold a better neighbour for any of the warp's points.
  __device__ bool wanted(const Box& other) const {
    const double distance =
        squared([&](unsigned c) { return own[c] - smaller(larger(own[c], other[c]), other[d() + c]); });
    return __any_sync(all_lanes, beats(distance, as_index(other[2 * d()]))) != 0;
  }

  /// A bit for each of a group's boxes that is within the search radius of one of the warp's four leaves.
  __device__ unsigned within_reach(unsigned level, unsigned group) const {
    float radius = __double2float_ru(best);
    for (unsigned apart = 1; apart < leaf_points; apart *= 2)
      radius = fmaxf(radius, __shfl_xor_sync(all_lanes, radius, apart));
    const unsigned node = group * fan + lane();
    const Box other = box(level, min(node, tree.count[level] - 1));
    bool within = false;
#pragma unroll 1
    for (unsigned leaf = 0; leaf < 32 / leaf_points; ++leaf) {
      const Box mine(own_leaves + leaf * box_size(d()));
      const double distance =
          squared([&](unsigned c) { return larger(larger(other[c] - mine[d() + c], mine[c] - other[d() + c]), 0); });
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
      const unsigned node = group * fan + __ffs(static_cast<int>(open)) - 1;
      open &= open - 1;
      if (!wanted(box(level, node))) continue;
      if (level == 0) {
        compare<false>(node);
        continue;
      }
      if (lane() == level) left = open;
      group = node;
      open = within_reach(--level, group);
    }
  }
};

template <unsigned D>
__global__ void __launch_bounds__(threads, 6)
    search_kernel(const __grid_constant__ Tree tree, std::uint32_t* neighbours, double* distances) {
  const std::size_t at = cuda::thread_index();
  if (at - lane() >= tree.n) return;
  auto node = static_cast<unsigned>((at - lane()) / leaf_points);
  Searcher<D> searcher{tree, typename Searcher<D>::Point(tree.points + at * point_size(tree.d)),
                       tree.boxes + node * box_size(tree.d)};
#pragma unroll 1
  for (unsigned leaf = 0; leaf < 32 / leaf_points; ++leaf) searcher.template compare<true>(node + leaf);
  for (unsigned level = 0; level < tree.depth; ++level, node /= fan)
    searcher.descend(level, node / fan, (level == 0 ? 0xfU : 1U) << node % fan);
  if (at >= tree.n) return;
  const unsigned i = as_index(searcher.own[searcher.d()]);
  neighbours[i] = searcher.nearest;
  distances[i] = sqrt(searcher.best);
}

}  // namespace

void search_in_order(const Points& points, const std::uint32_t* order, std::uint32_t* neighbours, double* distances) {
  const std::size_t padded = std::size_t{cuda::blocks_for(points.n, 32)} * 32;
  Tree tree{.n = static_cast<unsigned>(points.n), .d = static_cast<unsigned>(points.d)};
  unsigned nodes = 0;
  for (auto count = static_cast<unsigned>(padded / leaf_points); count > 1; count = cuda::blocks_for(count, fan)) {
    tree.first[tree.depth] = nodes;
    tree.count[tree.depth++] = count;
    nodes += count;
  }
  const cuda::Buffer<double> memory(padded * point_size(points.d) + nodes * box_size(points.d));
  tree.points = memory.get();
  tree.boxes = tree.points + padded * point_size(points.d);

  const unsigned blocks = cuda::blocks_for(points.n, threads);
  leaves_kernel<<<blocks, threads>>>(points, order, tree);
  for (unsigned level = 1; level < tree.depth; ++level)
    parents_kernel<<<cuda::blocks_for(tree.count[level], threads / fan), threads>>>(tree, level);
  const auto kernel = points.d == 3 ? search_kernel<3> : points.d == 2 ? search_kernel<2> : search_kernel<0>;
  kernel<<<blocks, threads>>>(tree, neighbours, distances);
  cuda::check_launch("the search");
}

}  // namespace kmbench::tuned::gpu
