// One neighbour for each point, by a warp for 32 neighbouring points.
//
// Where float32 holds the points, every distance is first taken roughly, and only those that rough.hpp cannot rule out
// are taken again by the contract's formula. cpu_search.cpp says why that formula is safe on boxes too.
#include "library/distance/filter.hpp"
#include "library/distance/rough.hpp"
#include "library/neighbors/cuda_warp.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 128;

template <unsigned D, class Stored>
struct Searcher : WarpSearch<D, Stored> {
  using Base = WarpSearch<D, Stored>;
  using Base::Base, Base::d, Base::limit, Base::own, Base::point;
  using Point = typename Base::Point;
  static constexpr bool rough = std::is_same_v<Stored, float>;

  double best = INFINITY;
  unsigned nearest = 0;

  __device__ bool beats(double distance, unsigned index) const {
    return distance < best || (distance == best && index < nearest);
  }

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
      const Stored distance = this->template distance_to<Stored>([&](unsigned c) { return other[c]; });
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
      const double distance = this->template distance_to<double>([&](unsigned c) { return other[c]; });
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
      const float distance = this->template distance_to<float>(closest);
      if (__any_sync(all_lanes, distance <= limit) == 0) return false;
      // Entering a box is always safe, so only what may be a tie needs the exact test.
      if (__any_sync(all_lanes, distance < 0.99F * (limit - 2 * RoughBound::tiny)) != 0) return true;
    }
    return __any_sync(all_lanes, beats(this->template distance_to<double>(closest), as_index(low[d()]))) != 0;
  }
};

template <unsigned D, class Stored>
__global__ void __launch_bounds__(threads, sizeof(Stored) == 4 ? 8 : 4)
    search_kernel(const __grid_constant__ Tree<Stored> tree, std::uint32_t* neighbours, double* distances) {
  const auto at = static_cast<unsigned>(cuda::thread_index());
  if (at - lane() >= tree.n) return;
  Searcher<D, Stored> searcher(tree, at);
  const unsigned i = searcher.index();
  searcher.template compare<32>(at - lane(), i);
  searcher.search_outwards(
      at, [&](const Stored* box) { return searcher.wanted(box); },
      [&](unsigned leaf) { searcher.template compare<leaf_points>(leaf * leaf_points, 0); });
  if (at >= tree.n) return;
  neighbours[i] = searcher.nearest;
  distances[i] = sqrt(searcher.best);
}

}  // namespace

template <class Stored>
void queue_one_each(const Gpu& gpu, const Tree<Stored>& tree, const SearchRequest& request) {
  const auto kernel = tree.d == 3   ? search_kernel<3, Stored>
                      : tree.d == 2 ? search_kernel<2, Stored>
                                    : search_kernel<0, Stored>;
  kernel<<<cuda::blocks_for(tree.n, threads), threads, 0, gpu.stream()>>>(tree, request.neighbours, request.distances);
}

template void queue_one_each(const Gpu&, const Tree<float>&, const SearchRequest&);
template void queue_one_each(const Gpu&, const Tree<double>&, const SearchRequest&);

}  // namespace kmbench::engine::gpu
