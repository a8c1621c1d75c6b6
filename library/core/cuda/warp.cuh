// What the lanes of a warp work out together. Each function is for a whole warp.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "library/core/cuda/launch.cuh"

namespace kmbench::engine::gpu {

/// Returns a value that all lanes share. The compiler then knows so, and branches on it need not allow for divergence.
__device__ inline unsigned uniform(unsigned value) { return __shfl_sync(all_lanes, value, 0); }

/// How many of the lanes in the caller's group say yes. `lanes` is a power of two.
__device__ inline unsigned count_in_group(bool yes, unsigned lanes) {
  return __popc(__ballot_sync(all_lanes, yes) >> (lane() & -lanes) << (32 - lanes));
}

/// From sm_80 on, one instruction for a 32-bit integer. The wider types below are built from that.
template <template <class> class Operation, class T>
__device__ T warp_reduce(T value) {
  namespace cg = cooperative_groups;
  return cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), value, Operation<T>());
}

__device__ inline unsigned warp_or(unsigned bits) { return warp_reduce<cooperative_groups::bit_or>(bits); }
__device__ inline unsigned warp_sum(unsigned value) { return warp_reduce<cooperative_groups::plus>(value); }
__device__ inline unsigned warp_min(unsigned value) { return warp_reduce<cooperative_groups::less>(value); }

/// In three pieces, each with room for the carries.
__device__ inline unsigned long long warp_sum(unsigned long long value) {
  unsigned long long total = 0;
  for (unsigned shift = 0; shift < 64; shift += 24)
    total += static_cast<unsigned long long>(warp_sum(static_cast<unsigned>(value >> shift) & 0xffffff)) << shift;
  return total;
}

__device__ inline float warp_min(float value) {
  const auto in_order = [](int bits) { return bits < 0 ? bits ^ INT_MAX : bits; };
  return __int_as_float(in_order(warp_reduce<cooperative_groups::less>(in_order(__float_as_int(value)))));
}

/// Of values that are not negative, whose bits are in their order.
__device__ inline double warp_min(double value) {
  const unsigned high = __double2hiint(value);
  const unsigned least = warp_min(high);
  const unsigned low = warp_min(high == least ? static_cast<unsigned>(__double2loint(value)) : UINT_MAX);
  return __hiloint2double(static_cast<int>(least), static_cast<int>(low));
}

/// Some neighbouring lanes that share out a row's columns. Each function is for all of them.
struct Lanes {
  unsigned count;  ///< a power of two

  [[nodiscard]] __device__ unsigned rank() const { return lane() & (count - 1); }
  [[nodiscard]] __device__ unsigned mask() const { return all_lanes >> (32 - count) << (lane() & -count); }
  [[nodiscard]] __device__ bool any(bool yes) const { return __any_sync(mask(), yes) != 0; }

  template <class T>
  [[nodiscard]] __device__ T total(T own) const {
    for (unsigned apart = 1; apart < count; apart *= 2) own += __shfl_xor_sync(mask(), own, apart);
    return own;
  }

  /// Calls term(column) once for each column, and returns the total.
  template <class Term>
  [[nodiscard]] __device__ double sum(std::size_t d, bool in_order, const Term& term) const {
    double sum = 0;
    for (unsigned first = 0; first < d; first += count) {
      const double own = first + rank() < d ? term(first + rank()) : 0;
      for (unsigned at = 0; in_order && at < count; ++at) sum += __shfl_sync(mask(), own, at, count);
      if (!in_order) sum += own;
    }
    return in_order ? sum : total(sum);
  }
};

/// Calls each(column, value) for a row's values in order. If d is a multiple of four, the row must be aligned to four.
template <class T, class Each>
__device__ __forceinline__ void for_values(const T* row, unsigned d, const Each& each) {
  if (d % 4 != 0) {
    for (unsigned c = 0; c < d; ++c) each(c, static_cast<double>(row[c]));
    return;
  }
#pragma unroll 2
  for (unsigned c = 0; c < d; c += 4) {
    const auto values = *reinterpret_cast<const Pack<T, 4>*>(row + c);
    for (unsigned at = 0; at < 4; ++at) each(c + at, static_cast<double>(values.at[at]));
  }
}

}  // namespace kmbench::engine::gpu
