// Any d and k. A point sleeps, unread, until the centres have moved far enough to use up its slack (Hamerly, 2010).
// A block gathers 128 waking points into a float32 tile, and scores it as a register-blocked matrix product with the
// search for the best two fused in: each thread holds four points, and each warp takes its own share of the centres.
#include <memory>

#include "impls/tuned/cuda/relabel.cuh"

namespace kmbench::tuned::gpu {
namespace {

constexpr unsigned threads = 128;  // also the points in a tile
constexpr unsigned warps = threads / 32;
constexpr unsigned per_thread = threads / 32;
constexpr unsigned wake_points = 2 * threads;

using Quad = Pack<float, column_multiple>;

struct Tiling {
  unsigned width;  ///< columns in the tile; wider points take several tiles
  unsigned pitch;  ///< 4 more than a multiple of 8, which keeps 16-byte reads of a column free of bank conflicts
  float* wake_at;  ///< for each point, the wear of its cluster at which its slack is gone
};

template <class T>
__device__ void gather(const Pass& pass, const T* __restrict__ x, const unsigned* rows, unsigned count, unsigned first,
                       const Tiling& tiling, float* __restrict__ tile) {
  using Real = Converter<T>;
  const auto d = static_cast<unsigned>(pass.points.d);
  const auto scale = static_cast<Real>(pass.scale);
  const unsigned lanes = lanes_for(tiling.width);
  for (unsigned c = threadIdx.x % lanes; c < tiling.width; c += lanes) {
    const unsigned column = min(first + c, d - 1);
    const auto offset = static_cast<Real>(pass.offsets[column]);
#pragma unroll 8
    for (unsigned p = threadIdx.x / lanes; p < threads; p += threads / lanes) {
      const T value = x[std::size_t{rows[min(p, count - 1)]} * d + column];
      tile[p * tiling.pitch + c] = first + c < d ? to_frame<Real>(value, scale, offset) : 0;
    }
  }
}

/// Adds the tile's columns to the scores of this thread's points. `table` is at this warp's centres.
template <unsigned Centres>
__device__ void multiply(const float* tile, unsigned pitch, unsigned columns, const float* __restrict__ table,
                         unsigned padded_k, float (&scores)[per_thread][Centres]) {
  for (unsigned c = 0; c < columns; c += column_multiple) {
    Quad points[per_thread];
    for (unsigned p = 0; p < per_thread; ++p) {
      points[p] = *reinterpret_cast<const Quad*>(&tile[(p * 32 + lane()) * pitch + c]);
    }
#pragma unroll
    for (unsigned step = 0; step < column_multiple; ++step, table += padded_k) {
      const auto centres = *reinterpret_cast<const Pack<float, Centres>*>(table);
#pragma unroll
      for (unsigned p = 0; p < per_thread; ++p) {
#pragma unroll
        for (unsigned j = 0; j < Centres; ++j) scores[p][j] = fmaf(points[p].at[step], centres.at[j], scores[p][j]);
      }
    }
  }
}

/// Scores rows[0, count) against all centres. Thread t returns the podium of point t, and adds its squared norm to q.
template <unsigned Centres, class T>
__device__ Podium filter(const Pass& pass, const T* x, const unsigned* rows, unsigned count, const Tiling& tiling,
                         float* tile, float& q) {
  __shared__ Podium shares[warps][threads];
  const unsigned columns =
      (static_cast<unsigned>(pass.points.d) + column_multiple - 1) / column_multiple * column_multiple;
  Podium podiums[per_thread];
  for (Podium& podium : podiums) podium = Podium::empty();

  for (unsigned group = 0; group < pass.k; group += warps * Centres) {
    const unsigned own = group + threadIdx.x / 32 * Centres;
    const auto constants = *reinterpret_cast<const Pack<float, Centres>*>(pass.scores + own);
    float scores[per_thread][Centres];
    for (auto& point : scores) {
      for (unsigned j = 0; j < Centres; ++j) point[j] = constants.at[j];
    }
    for (unsigned first = 0; first < columns; first += tiling.width) {
      if (group == 0 || columns > tiling.width) {
        __syncthreads();
        gather(pass, x, rows, count, first, tiling, tile);
        __syncthreads();
      }
      for (unsigned c = 0; c < tiling.width && group == 0; c += column_multiple) {
        const Quad values = *reinterpret_cast<const Quad*>(&tile[threadIdx.x * tiling.pitch + c]);
        for (const float value : values.at) q = fmaf(value, value, q);
      }
      if (own >= pass.k) continue;
      multiply(tile, tiling.pitch, min(tiling.width, columns - first),
               pass.scores + std::size_t{first + 1} * pass.padded_k + own, pass.padded_k, scores);
    }
    for (unsigned p = 0; p < per_thread; ++p) {
      for (unsigned j = 0; j < Centres; ++j) podiums[p].enter(scores[p][j], own + j);
    }
  }

  for (unsigned p = 0; p < per_thread; ++p) shares[threadIdx.x / 32][p * 32 + lane()] = podiums[p];
  __syncthreads();
  Podium merged = Podium::empty();
  for (const auto& share : shares) {
    merged.enter(share[threadIdx.x].best, share[threadIdx.x].nearest);
    merged.second = fminf(merged.second, share[threadIdx.x].second);
  }
  return merged;
}

/// Adds the waking points of one stretch to the queue, and returns how many there were.
__device__ unsigned wake(const Pass& pass, const float* wake_at, unsigned first, unsigned* queue) {
  constexpr unsigned each = wake_points / threads;
  __shared__ unsigned counts[each * warps];
  unsigned masks[each];
  for (unsigned p = 0; p < each; ++p) {
    const unsigned row = first + p * threads + threadIdx.x;
    const bool wakes =
        row < pass.points.n && (pass.first || wake_at[row] <= pass.wear[cuda::get_label(pass.labels, row)]);
    masks[p] = __ballot_sync(all_lanes, wakes);
    if (lane() == 0) counts[p * warps + threadIdx.x / 32] = __popc(masks[p]);
  }
  __syncthreads();
  unsigned total = 0;
  for (unsigned part = 0; part < each * warps; ++part) {
    const unsigned p = part / warps;
    if (part % warps == threadIdx.x / 32 && (masks[p] >> lane() & 1) != 0) {
      queue[total + lanes_before(masks[p])] = first + p * threads + threadIdx.x;
    }
    total += counts[part];
  }
  __syncthreads();
  return total;
}

template <unsigned Centres, class T>
__global__ void __launch_bounds__(threads, Centres == 8 ? 4 : 3)
    tiled_kernel(const __grid_constant__ Pass pass, const T* x, Tiling tiling) {
  extern __shared__ Quad memory[];
  __shared__ unsigned queue[wake_points + threads];
  __shared__ Move moves[warps][32];
  if (pass.progress->converged != 0) return;
  auto* tile = reinterpret_cast<float*>(memory);
  const BlockSums sums(pass, reinterpret_cast<Sum*>(tile + threads * tiling.pitch));

  const unsigned step = gridDim.x * wake_points;
  unsigned queued = 0;
  for (unsigned first = blockIdx.x * wake_points; first < pass.points.n; first += step) {
    queued += wake(pass, tiling.wake_at, first, queue + queued);
    while (queued >= threads || (first + step >= pass.points.n && queued > 0)) {
      const unsigned count = min(queued, threads);
      queued -= count;
      const unsigned row = queue[queued + min(threadIdx.x, count - 1)];
      float q = 0;
      const Podium podium = filter<Centres>(pass, x, queue + queued, count, tiling, tile, q);
      const float slack = pass.bound.slack(podium.best, podium.second, q);
      const bool present = threadIdx.x < count;
      if (present) tiling.wake_at[row] = slack > 0 ? __fadd_rd(pass.wear[podium.nearest], slack) : 0;
      relabel(pass, x, static_cast<unsigned>(pass.points.d), present, row, podium.nearest, slack > 0,
              moves[threadIdx.x / 32], sums);
    }
  }
  sums.finish_round();
}

template <unsigned Centres, class T>
Assignment assignment(const Pass& pass, const T* x) {
  static_assert(centre_multiple % (warps * Centres) == 0);
  const unsigned widest = cuda::properties().sharedMemPerBlockOptin >= (std::size_t{96} << 10) ? 128 : 64;
  const unsigned quads = cuda::blocks_for(pass.points.d, column_multiple);
  const unsigned width = cuda::blocks_for(quads, cuda::blocks_for(pass.points.d, widest)) * column_multiple;
  const auto wake_at = std::make_shared<cuda::Buffer<float>>(pass.points.n);
  const unsigned pitch = width | 4;
  const std::size_t shared = threads * pitch * sizeof(float) + pass.shared_sum_count() * sizeof(Sum);
  const unsigned grid =
      grid_for(pass.points.n, wake_points, resident_blocks(tiled_kernel<Centres, T>, threads, shared));
  return [=](const Pass& now) {
    tiled_kernel<Centres><<<grid, threads, shared>>>(now, x, Tiling{width, pitch, wake_at->get()});
  };
}

}  // namespace

Assignment tiled_assignment(const Pass& pass) {
  return pass.points.visit(
      [&](const auto* x) { return pass.k <= 32 ? assignment<8>(pass, x) : assignment<16>(pass, x); });
}

}  // namespace kmbench::tuned::gpu
