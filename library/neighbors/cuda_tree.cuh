// Points in spatial order, eight to a leaf, under a tree of boxes with 32 children to a node. `Stored` holds the
// points' values exactly.
#pragma once

#include "library/core/cuda/launch.cuh"
#include "library/neighbors/cuda.hpp"

namespace kmbench::engine::gpu {

inline constexpr unsigned leaf_points = 8;
inline constexpr unsigned fan = 32;
inline constexpr unsigned most_levels = 6;

/// A point is d coordinates and its index. A box is two such: the low corner with the lowest index inside, and the high
/// corner. Each is padded to whole loads. The last warp's points are made up with copies of the last.
KMBENCH_HOST_DEVICE constexpr std::size_t point_size(std::size_t d) { return (d + 4) / 4 * 4; }

template <class Stored>
struct Tree {
  Stored* points;
  Stored* boxes;
  unsigned n;
  unsigned d;
  unsigned depth;
  unsigned first[most_levels];  ///< node of each level
  unsigned count[most_levels];
};

__device__ inline unsigned as_index(float slot) { return __float_as_uint(slot); }
__device__ inline unsigned as_index(double slot) { return static_cast<unsigned>(__double2loint(slot)); }

template <class Stored>
__device__ Stored as_slot(unsigned index) {
  if constexpr (std::is_same_v<Stored, float>) return __uint_as_float(index);
  return static_cast<Stored>(__hiloint2double(0, static_cast<int>(index)));
}

/// Each group of `width` lanes writes the box around its lanes' boxes.
template <class Stored>
__device__ void enclose(unsigned d, unsigned width, const Stored* lows, const Stored* highs, Stored* box) {
  for (unsigned first = 0; first <= d; first += 4) {
    auto low = *reinterpret_cast<const Pack<Stored, 4>*>(lows + first);
    auto high = *reinterpret_cast<const Pack<Stored, 4>*>(highs + first);
    for (unsigned apart = 1; apart < width; apart *= 2) {
      for (unsigned c = 0; c < 4; ++c) {
        const Stored other = __shfl_xor_sync(all_lanes, low.at[c], apart);
        if (first + c == d ? as_index(other) < as_index(low.at[c]) : other < low.at[c]) low.at[c] = other;
        high.at[c] = fmax(high.at[c], __shfl_xor_sync(all_lanes, high.at[c], apart));
      }
    }
    if (lane() % width < 2)
      *reinterpret_cast<Pack<Stored, 4>*>(box + lane() % 2 * point_size(d) + first) = lane() % 2 == 0 ? low : high;
  }
}

template <class Stored>
__global__ void leaves_kernel(Points points, const std::uint32_t* order, const __grid_constant__ Tree<Stored> tree) {
  const std::size_t at = cuda::thread_index();
  if (at - lane() >= tree.n) return;
  const auto last = static_cast<unsigned>(min(at, std::size_t{tree.n - 1}));
  const unsigned i = order != nullptr ? order[last] : last;
  Stored* point = tree.points + at * point_size(tree.d);
  cuda::visit(points, [&](const auto* x) {
    const auto value = [&](unsigned c) {
      return c < tree.d ? static_cast<Stored>(x[std::size_t{i} * tree.d + c]) : as_slot<Stored>(i);
    };
    for (unsigned c = 0; c <= tree.d; c += 4)
      *reinterpret_cast<Pack<Stored, 4>*>(point + c) = {value(c), value(c + 1), value(c + 2), value(c + 3)};
  });
  enclose<Stored>(tree.d, leaf_points, point, point, tree.boxes + at / leaf_points * 2 * point_size(tree.d));
}

template <class Stored>
__global__ void parents_kernel(const __grid_constant__ Tree<Stored> tree, unsigned level) {
  const std::size_t at = cuda::thread_index();
  if (at / fan >= tree.count[level]) return;
  const std::size_t size = point_size(tree.d);
  const Stored* child =
      tree.boxes + (tree.first[level - 1] + min(at, std::size_t{tree.count[level - 1] - 1})) * 2 * size;
  enclose(tree.d, fan, child, child + size, tree.boxes + (tree.first[level] + at / fan) * 2 * size);
}

/// Queues the building, in `memory`.
template <class Stored>
Tree<Stored> build_tree(const Gpu& gpu, const Points& points, const std::uint32_t* order, cuda::Array<Stored>& memory) {
  constexpr unsigned threads = 256;
  const std::size_t padded = std::size_t{cuda::blocks_for(points.n, 32)} * 32;
  Tree<Stored> tree{nullptr, nullptr, static_cast<unsigned>(points.n), static_cast<unsigned>(points.d)};
  std::size_t nodes = 0;
  for (auto count = static_cast<unsigned>(padded / leaf_points); count > 1; count = cuda::blocks_for(count, fan)) {
    tree.first[tree.depth] = static_cast<unsigned>(nodes);
    tree.count[tree.depth++] = count;
    nodes += count;
  }
  memory = cuda::Array<Stored>(gpu, (padded + 2 * nodes) * point_size(points.d));
  tree.points = memory.get();
  tree.boxes = tree.points + padded * point_size(points.d);
  leaves_kernel<<<cuda::blocks_for(points.n, threads), threads, 0, gpu.stream()>>>(points, order, tree);
  for (unsigned level = 1; level < tree.depth; ++level)
    parents_kernel<<<cuda::blocks_for(tree.count[level], threads / fan), threads, 0, gpu.stream()>>>(tree, level);
  return tree;
}

/// For a plain request. `Stored` is float or double.
template <class Stored>
void queue_one_each(const Gpu& gpu, const Tree<Stored>& tree, const SearchRequest& request);

/// For the tree's own points and k up to 32. It leaves some of them over: their count, and then their places.
void queue_k_each(const Gpu& gpu, const Tree<float>& tree, const SearchRequest& request, unsigned* left_over);

}  // namespace kmbench::engine::gpu
