// Up to 32 neighbours for each of the tree's own points, in few columns that float32 holds. Each lane keeps its point's
// k + 2 least keys in order, in registers. A key is the leading bits of a rough distance, and then the point's place in
// the warp's log of leaves.
//
// If the last key is clear of the k-th by the bound of rough.hpp, the neighbours are among the others, and the
// contract's formula ranks those. A point with more ties than that, or whose warp fills its log, is left over.
#include "library/distance/rough.hpp"
#include "library/neighbors/cuda_warp.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 128;
constexpr unsigned most_logged = 256;
/// A warp whose points lie far apart does better to take them one by one.
constexpr unsigned most_read = 4 * most_logged;
constexpr unsigned place_mask = most_logged * leaf_points - 1;
/// Keys leave out the sign bit.
constexpr unsigned infinite_key = 0xff00'0000;

__device__ float floor_of(unsigned key) { return __uint_as_float((key & ~place_mask) >> 1); }
__device__ float ceiling_of(unsigned key) { return __uint_as_float(min(key | place_mask, infinite_key) >> 1); }

/// A k below `K` has zeros before its keys.
template <unsigned D, unsigned K>
struct Packet : WarpSearch<D, float> {
  using Base = WarpSearch<D, float>;
  using Base::d, Base::limit, Base::own, Base::point, Base::tree;

  unsigned keys[K + 2];
  unsigned* log;
  unsigned logged = 0;
  unsigned read = 0;

  __device__ Packet(const Tree<float>& of, unsigned at, unsigned k, unsigned* leaves) : Base(of, at), log(leaves) {
#pragma unroll
    for (unsigned i = 0; i < K + 2; ++i) keys[i] = i + k < K ? 0 : infinite_key;
  }

  __device__ bool gave_up() const { return logged == most_logged || read == most_read; }

  __device__ bool wanted(const float* corners) const {
    const typename Base::Point low(corners);
    const typename Base::Point high(corners + point_size(d()));
    const float distance =
        this->template distance_to<float>([&](unsigned c) { return fminf(fmaxf(own[c], low[c]), high[c]); });
    return !gave_up() && __any_sync(all_lanes, distance <= limit) != 0;
  }

  __device__ void compare(unsigned leaf) {
    ++read;
    bool joined = false;
#pragma unroll 2
    for (unsigned p = 0; p < leaf_points; ++p) {
      const typename Base::Point other = point(leaf * leaf_points + p);
      const float distance = this->template distance_to<float>([&](unsigned c) { return other[c]; });
      const bool counts = distance <= limit && leaf * leaf_points + p < tree.n && as_index(other[d()]) != this->index();
      if (__any_sync(all_lanes, counts) == 0) continue;
      joined = true;
      const unsigned key =
          counts ? (__float_as_uint(distance) << 1 & ~place_mask) | (logged * leaf_points + p) : infinite_key;
#pragma unroll
      for (unsigned i = K + 1; i > 0; --i) keys[i] = min(keys[i], max(keys[i - 1], key));
      keys[0] = min(keys[0], key);
    }
    limit = RoughBound(d()).beyond(ceiling_of(keys[K - 1]));
    if (joined && lane() == 0) log[logged] = leaf;
    logged += joined ? 1 : 0;
  }

  __device__ bool is_decided() const { return !gave_up() && floor_of(keys[K + 1]) > limit; }

  __device__ void report(const SearchRequest& request) const {
    const auto k = static_cast<unsigned>(request.k);
    Neighbour found[K + 1];
#pragma unroll
    for (unsigned i = 0; i <= K; ++i) {
      found[i] = i < K ? Neighbour{-1, 0} : Neighbour::none();
      if (i + k < K || keys[i] >= infinite_key) continue;
      const typename Base::Point other =
          point(log[(keys[i] & place_mask) / leaf_points] * leaf_points + keys[i] % leaf_points);
      found[i] = {this->template distance_to<double>([&](unsigned c) { return other[c]; }), as_index(other[d()])};
    }
    // They are nearly in order already.
    for (bool moved = true; moved;) {
      moved = false;
#pragma unroll
      for (unsigned i = 0; i < K; ++i) {
        const Neighbour first = found[i];
        if (!(found[i + 1] < first)) continue;
        found[i] = found[i + 1];
        found[i + 1] = first;
        moved = true;
      }
    }
#pragma unroll
    for (unsigned i = 0; i < K; ++i) {
      if (i + k >= K) request.write(this->index(), i + k - K, found[i]);
    }
  }
};

template <unsigned D, unsigned K>
__global__ __launch_bounds__(threads) void packet_kernel(const __grid_constant__ Tree<float> tree,
                                                         const __grid_constant__ SearchRequest request,
                                                         unsigned* left_over) {
  __shared__ unsigned logs[threads / 32][most_logged];
  const auto at = static_cast<unsigned>(cuda::thread_index());
  if (at - lane() >= tree.n) return;
  Packet<D, K> packet(tree, at, static_cast<unsigned>(request.k), logs[threadIdx.x / 32]);
#pragma unroll 1
  for (unsigned leaf = 0; leaf < 32 / leaf_points; ++leaf) packet.compare((at - lane()) / leaf_points + leaf);
  packet.search_outwards(
      at, [&](const float* box) { return packet.wanted(box); }, [&](unsigned leaf) { packet.compare(leaf); });
  __syncwarp();
  const bool is_left = at < tree.n && !packet.is_decided();
  const unsigned place = append(left_over, is_left);
  if (is_left) left_over[1 + place] = at;
  if (at < tree.n && !is_left) packet.report(request);
}

template <unsigned D>
auto kernel_for(std::size_t k) {
  if (k <= 8) return packet_kernel<D, 8>;
  return k <= 16 ? packet_kernel<D, 16> : packet_kernel<D, 32>;
}

}  // namespace

void queue_k_each(const Gpu& gpu, const Tree<float>& tree, const SearchRequest& request, unsigned* left_over) {
  cuda::check(cudaMemsetAsync(left_over, 0, sizeof *left_over, gpu.stream()), "clearing GPU memory");
  const auto kernel = tree.d == 3 ? kernel_for<3>(request.k) : kernel_for<0>(request.k);
  kernel<<<cuda::blocks_for(tree.n, threads), threads, 0, gpu.stream()>>>(tree, request, left_over);
}

}  // namespace kmbench::engine::gpu
