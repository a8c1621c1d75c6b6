// Points' places along a Hilbert curve over a fine grid, or along a Morton curve with four columns.
#pragma once

#include "library/core/cuda/launch.cuh"
#include "library/core/hilbert.hpp"
#include "library/distance/filter.hpp"

namespace kmbench::engine::gpu {

inline constexpr unsigned curve_bits = 30;

template <unsigned D>
alignas(16) __device__ const auto curve_table = hilbert_table<D>();

template <unsigned D>
class Curve {
 public:
  /// For a whole block. The grid's keys have `curve_bits`.
  __device__ explicit Curve(const CellGrid& grid) : grid_(grid) {
    if constexpr (D < 4) {
      constexpr unsigned size = sizeof(curve_table<D>) / sizeof(uint4);
      __shared__ uint4 table[size];
      for (unsigned at = threadIdx.x; at < size; at += blockDim.x)
        table[at] = reinterpret_cast<const uint4*>(&curve_table<D>)[at];
      table_ = reinterpret_cast<const std::uint16_t*>(table);
    }
    __syncthreads();
  }

  template <class T>
  __device__ unsigned key(const T* point) const {
    const unsigned morton = grid_.key<D, Converter<T>>(point);
    return D < 4 ? look_up_hilbert(morton, curve_bits, table_) : morton;
  }

 private:
  const CellGrid& grid_;
  const std::uint16_t* table_ = nullptr;
};

}  // namespace kmbench::engine::gpu
