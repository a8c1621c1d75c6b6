// The scorer in plain float32, for any d and any card. A block gathers 128 points into a tile, and scores it as
// a register-blocked matrix product with the ranking fused in: each thread holds four points, and each warp takes its
// own share of the centres. The bound is filter.hpp's.
#pragma once

#include "library/core/cuda/launch.cuh"
#include "library/distance/cuda/score_table.hpp"
#include "library/distance/cuda/top_two.cuh"

namespace kmbench::engine::gpu::tiled {

inline constexpr unsigned threads = 128;  // also the points in a tile
inline constexpr unsigned warps = threads / 32;
inline constexpr unsigned per_thread = threads / 32;

using Ranking = TopTwo<true>;
using Quad = Pack<float, column_multiple>;

struct Tiling {
  unsigned width;  ///< columns in the tile; wider points take several tiles
  unsigned pitch;  ///< 4 more than a multiple of 8, which keeps 16-byte reads of a column free of bank conflicts
};

template <class T>
__device__ void gather(const ScoreTable& table, const T* __restrict__ x, const unsigned* rows, unsigned first,
                       const Tiling& tiling, float* __restrict__ tile) {
  using Real = Converter<T>;
  const auto d = static_cast<unsigned>(table.points.d);
  const auto scale = static_cast<Real>(table.scale);
  const unsigned lanes = lanes_for(tiling.width);
  for (unsigned c = threadIdx.x % lanes; c < tiling.width; c += lanes) {
    const unsigned column = table.kept[min(first + c, table.width - 1)];
    const auto offset = static_cast<Real>(table.offsets[column]);
#pragma unroll 8
    for (unsigned p = threadIdx.x / lanes; p < threads; p += threads / lanes) {
      const T value = x[std::size_t{rows[p]} * d + column];
      tile[p * tiling.pitch + c] = first + c < table.width ? to_frame<Real>(value, scale, offset) : 0;
    }
  }
}

/// Adds the tile's columns to the scores of this thread's points. `weights` is at this warp's centres.
template <unsigned Centres>
__device__ void multiply(const float* tile, unsigned pitch, unsigned columns, const float* __restrict__ weights,
                         unsigned padded_k, float (&scores)[per_thread][Centres]) {
  for (unsigned c = 0; c < columns; c += column_multiple) {
    Quad points[per_thread];
    for (unsigned p = 0; p < per_thread; ++p) {
      points[p] = *reinterpret_cast<const Quad*>(&tile[(p * 32 + lane()) * pitch + c]);
    }
#pragma unroll
    for (unsigned step = 0; step < column_multiple; ++step, weights += padded_k) {
      const auto centres = *reinterpret_cast<const Pack<float, Centres>*>(weights);
#pragma unroll
      for (unsigned p = 0; p < per_thread; ++p) {
#pragma unroll
        for (unsigned j = 0; j < Centres; ++j) scores[p][j] = fmaf(points[p].at[step], centres.at[j], scores[p][j]);
      }
    }
  }
}

/// Scores the rows against all centres. Thread t returns the least scores of point t, and adds its squared norm to q.
template <unsigned Centres>
__device__ Ranking score(const ScoreTable& table, const unsigned* rows, const Tiling& tiling, float* tile, float& q) {
  __shared__ Ranking shares[warps][threads];
  const unsigned columns = (table.width + column_multiple - 1) / column_multiple * column_multiple;
  Ranking tops[per_thread];
  for (Ranking& top : tops) top = Ranking::empty();

  for (unsigned group = 0; group < table.k; group += warps * Centres) {
    const unsigned own = group + threadIdx.x / 32 * Centres;
    const auto constants = *reinterpret_cast<const Pack<float, Centres>*>(table.scores + own);
    float scores[per_thread][Centres];
    for (auto& point : scores) {
      for (unsigned j = 0; j < Centres; ++j) point[j] = constants.at[j];
    }
    for (unsigned first = 0; first < columns; first += tiling.width) {
      if (group == 0 || columns > tiling.width) {
        __syncthreads();
        cuda::visit(table.points, [&](const auto* x) { gather(table, x, rows, first, tiling, tile); });
        __syncthreads();
      }
      for (unsigned c = 0; c < tiling.width && group == 0; c += column_multiple) {
        const Quad values = *reinterpret_cast<const Quad*>(&tile[threadIdx.x * tiling.pitch + c]);
        for (const float value : values.at) q = fmaf(value, value, q);
      }
      if (own >= table.k) continue;
      multiply(tile, tiling.pitch, min(tiling.width, columns - first),
               table.scores + std::size_t{first + 1} * table.padded_k + own, table.padded_k, scores);
    }
    for (unsigned p = 0; p < per_thread; ++p) {
      for (unsigned j = 0; j < Centres; ++j) tops[p].enter(scores[p][j], own + j);
    }
  }

  for (unsigned p = 0; p < per_thread; ++p) shares[threadIdx.x / 32][p * 32 + lane()] = tops[p];
  __syncthreads();
  Ranking merged = Ranking::empty();
  for (const auto& share : shares) merged.merge(share[threadIdx.x]);
  return merged;
}

}  // namespace kmbench::engine::gpu::tiled
