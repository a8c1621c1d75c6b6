#pragma once

#include <cuda_fp16.h>

#include "library/distance/cuda/score_table.hpp"

namespace kmbench::engine::gpu {

/// Writes one coordinate of centre j for both scorers, and returns its square. `slot` counts the kept columns.
__device__ inline double pack_coordinate(const ScoreTable& table, std::size_t j, unsigned slot, float coordinate) {
  table.scores[std::size_t{slot + 1} * table.padded_k + j] = -2 * coordinate;
  if (table.steps != 0) {
    const __half high = __float2half_rn(-2 * coordinate * table.shrink);
    table.halves[table.half_at(j, slot)] = __half_as_ushort(high);
    table.halves[table.half_at(j, slot) + 4] =
        __half_as_ushort(__float2half_rn(-2 * coordinate * table.shrink - __half2float(high)));
  }
  return static_cast<double>(coordinate) * coordinate;
}

}  // namespace kmbench::engine::gpu
