// The filter in plain float32, for any d and any card. A block gathers 128 waking points into a tile, and scores it as
// a register-blocked matrix product with the ranking fused in: each thread holds four points, and each warp takes its
// own share of the centres.
#include "impls/tuned/cuda/verdict.cuh"

namespace kmbench::tuned::gpu {
namespace {

constexpr unsigned threads = 128;  // also the points in a tile
constexpr unsigned warps = threads / 32;
constexpr unsigned per_thread = threads / 32;

using Ranking = Podium<true>;
using Quad = Pack<float, column_multiple>;

struct Tiling {
  unsigned width;  ///< columns in the tile; wider points take several tiles
  unsigned pitch;  ///< 4 more than a multiple of 8, which keeps 16-byte reads of a column free of bank conflicts
};

template <class T>
__device__ void gather(const Pass& pass, const T* __restrict__ x, const unsigned* rows, unsigned first,
                       const Tiling& tiling, float* __restrict__ tile) {
  using Real = Converter<T>;
  const auto d = static_cast<unsigned>(pass.points.d);
  const auto scale = static_cast<Real>(pass.scale);
  const unsigned lanes = lanes_for(tiling.width);
  for (unsigned c = threadIdx.x % lanes; c < tiling.width; c += lanes) {
    const unsigned column = pass.kept[min(first + c, pass.width - 1)];
    const auto offset = static_cast<Real>(pass.offsets[column]);
#pragma unroll 8
    for (unsigned p = threadIdx.x / lanes; p < threads; p += threads / lanes) {
      const T value = x[std::size_t{rows[p]} * d + column];
      tile[p * tiling.pitch + c] = first + c < pass.width ? to_frame<Real>(value, scale, offset) : 0;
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

/// Scores the rows against all centres. Thread t returns the podium of point t, and adds its squared norm to q.
template <unsigned Centres>
__device__ Ranking filter(const Pass& pass, const unsigned* rows, const Tiling& tiling, float* tile, float& q) {
  __shared__ Ranking shares[warps][threads];
  const unsigned columns = (pass.width + column_multiple - 1) / column_multiple * column_multiple;
  Ranking podiums[per_thread];
  for (Ranking& podium : podiums) podium = Ranking::empty();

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
        cuda::visit(pass.points, [&](const auto* x) { gather(pass, x, rows, first, tiling, tile); });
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
  Ranking merged = Ranking::empty();
  for (const auto& share : shares) merged.merge(share[threadIdx.x]);
  return merged;
}

template <unsigned Centres>
__global__ void __launch_bounds__(threads, Centres == 8 ? 4 : 3)
    tiled_kernel(const __grid_constant__ Pass pass, Tiling tiling) {
  extern __shared__ Quad memory[];
  __shared__ unsigned rows[threads];
  const unsigned count = awake_count(pass);
  for (unsigned first = blockIdx.x * threads; first < count; first += gridDim.x * threads) {
    const unsigned row = rows[threadIdx.x] = awake_row(pass, min(first + threadIdx.x, count - 1));
    const unsigned old = pass.first ? 0 : cuda::get_label(pass.labels, row);
    float q = 0;
    const Ranking podium = filter<Centres>(pass, rows, tiling, reinterpret_cast<float*>(memory), q);
    record(pass, first + threadIdx.x < count, row, old, podium, q);
  }
}

}  // namespace

Filter tiled_filter(const Pass& pass) {
  static_assert(centre_multiple % (warps * 16) == 0);
  const auto kernel = pass.k <= 32 ? tiled_kernel<8> : tiled_kernel<16>;
  const unsigned widest = cuda::properties().sharedMemPerBlockOptin >= (std::size_t{96} << 10) ? 128 : 64;
  const unsigned quads = cuda::blocks_for(pass.width, column_multiple);
  const unsigned width = cuda::blocks_for(quads, cuda::blocks_for(pass.width, widest)) * column_multiple;
  const Tiling tiling{width, width | 4};
  const std::size_t shared = threads * tiling.pitch * sizeof(float);
  const unsigned grid = grid_for(pass.points.n, threads, resident_blocks(kernel, threads, shared));
  return [=](const Pass& now) { kernel<<<grid, threads, shared>>>(now, tiling); };
}

}  // namespace kmbench::tuned::gpu
