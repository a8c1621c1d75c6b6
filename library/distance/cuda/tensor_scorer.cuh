// The scorer on tensor cores, for up to 128 columns. Each float32 coordinate is split into two float16 halves, and
// three products (high by high, high by low, low by high) give nearly float32's precision at many times its rate. A
// warp holds 32 points in registers. tensor_bound.hpp has the bound.
#pragma once

#include <cuda_fp16.h>

#include "library/core/cuda/launch.cuh"
#include "library/distance/cuda/score_table.hpp"
#include "library/distance/cuda/top_two.cuh"

namespace kmbench::engine::gpu::tensor {

/// A warp's points as the matrix instruction takes them. Each group of four lanes holds four points, and each of its
/// lanes four columns in every 16.
template <unsigned Steps>
struct Fragments {
  unsigned high[4][Steps][2];
  unsigned low[4][Steps][2];
  float q[4];

  /// `Width` values come in one load, and must divide d. More than one needs every column to be kept.
  template <unsigned Width, class T>
  __device__ void load(const ScoreTable& table, const T* __restrict__ x, const unsigned (&rows)[4]) {
    using Real = Converter<T>;
    const auto d = static_cast<unsigned>(table.points.d);
    const auto scale = static_cast<Real>(table.scale);
    float values[4][Steps][4];
#pragma unroll
    for (unsigned at = 0; at < 4 * Steps; at += Width) {
      const unsigned column = at / 4 * 16 + lane() % 4 * 4 + at % 4;
      const unsigned c = Width > 1 ? min(column, d - Width) : table.kept[min(column, table.width - 1)];
#pragma unroll
      for (unsigned r = 0; r < 4; ++r) {
        const auto raw = *reinterpret_cast<const Pack<T, Width>*>(x + std::size_t{rows[r]} * d + c);
#pragma unroll
        for (unsigned w = 0; w < Width; ++w) {
          const float value = to_frame<Real>(raw.at[w], scale, static_cast<Real>(table.offsets[c + w]));
          values[r][at / 4][at % 4 + w] = column < table.width ? value : 0;
        }
      }
    }
#pragma unroll
    for (unsigned r = 0; r < 4; ++r) {
      q[r] = 0;
#pragma unroll
      for (unsigned pair = 0; pair < 2 * Steps; ++pair) {
        const float a = values[r][pair / 2][pair % 2 * 2];
        const float b = values[r][pair / 2][pair % 2 * 2 + 1];
        q[r] = fmaf(a, a, fmaf(b, b, q[r]));
        const __half2 upper = __floats2half2_rn(a * table.shrink, b * table.shrink);
        const __half2 lower =
            __floats2half2_rn(fmaf(a, table.shrink, -__low2float(upper)), fmaf(b, table.shrink, -__high2float(upper)));
        memcpy(&high[r][pair / 2][pair % 2], &upper, sizeof upper);
        memcpy(&low[r][pair / 2][pair % 2], &lower, sizeof lower);
      }
    }
  }
};

/// Adds 16 points by 8 centres over 16 columns.
__device__ inline void multiply(float (&sums)[4], const unsigned (&top)[2], const unsigned (&bottom)[2], unsigned left,
                                unsigned right) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(top[0]), "r"(bottom[0]), "r"(top[1]), "r"(bottom[1]), "r"(left), "r"(right));
#else
  for (unsigned half = 0; half < 2; ++half) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(top[half]), "r"(bottom[half]), "r"(half == 0 ? left : right));
  }
#endif
}

/// Against the eight centres from `first` on, of which each lane gets two.
template <unsigned Steps, class Ranking>
__device__ void score(const ScoreTable& table, const Fragments<Steps>& points, const uint4* halves, unsigned first,
                      float grow, Ranking (&tops)[4]) {
  float large[2][4] = {};
  float small[2][4] = {};
#pragma unroll
  for (unsigned step = 0; step < Steps; ++step) {
    const uint4 centres = halves[step * 32 + lane()];
#pragma unroll
    for (unsigned m = 0; m < 2; ++m) {
      multiply(small[m], points.low[2 * m][step], points.low[2 * m + 1][step], centres.x, centres.y);
      multiply(large[m], points.high[2 * m][step], points.high[2 * m + 1][step], centres.x, centres.y);
      multiply(small[m], points.high[2 * m][step], points.high[2 * m + 1][step], centres.z, centres.w);
    }
  }
  const unsigned j = first + lane() % 4 * 2;
  const auto constants = *reinterpret_cast<const Pack<float, 2>*>(table.scores + j);
#pragma unroll
  for (unsigned at = 0; at < 8; ++at) {
    tops[at / 2].enter(fmaf(large[at / 4][at % 4] + small[at / 4][at % 4], grow, constants.at[at % 2]), j + at % 2);
  }
}

template <class Ranking>
__device__ Ranking from_lane(const Ranking& own, unsigned apart) {
  const auto other = [=](auto value) { return __shfl_xor_sync(all_lanes, value, apart); };
  return {other(own.best), other(own.second), other(own.third), other(own.nearest), other(own.runner_up)};
}

}  // namespace kmbench::engine::gpu::tensor
