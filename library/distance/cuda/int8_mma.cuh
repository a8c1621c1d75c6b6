// The `mma.sync` instruction for int8.
#pragma once

#include "library/core/cuda/launch.cuh"

namespace kmbench::engine::gpu {

using Unit = Pack<unsigned, 4>;

/// Adds 16 points by 8 centres over 64 columns: `upper` is from point g, and `lower` from point g + 8.
__device__ __forceinline__ void multiply(int* sums, const Unit& upper, const Unit& lower, const Unit& centre) {
#if __CUDA_ARCH__ >= 800
  for (unsigned w = 0; w < 4; w += 2) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(upper.at[w]), "r"(lower.at[w]), "r"(upper.at[w + 1]), "r"(lower.at[w + 1]), "r"(centre.at[w]),
          "r"(centre.at[w + 1]));
  }
#else
  for (unsigned w = 0; w < 4; ++w) {
    for (unsigned p = 0; p < 2; ++p) {
      asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+r"(sums[2 * p]), "+r"(sums[2 * p + 1])
          : "r"(p == 0 ? upper.at[w] : lower.at[w]), "r"(centre.at[w]));
    }
  }
#endif
}

}  // namespace kmbench::engine::gpu
