// Reading a row's values, scaled, shifted and rounded to float32.
#pragma once

#include "library/core/cuda/launch.cuh"
#include "library/distance/cuda/int8_scorer.hpp"
#include "library/distance/filter.hpp"

namespace kmbench::engine::gpu {

using Four = Pack<float, 4>;

template <class T>
struct FramedRow {
  using Real = Converter<T>;

  const T* values;
  const Real* offsets;
  Real scale;
  unsigned d;

  __device__ FramedRow(const FramedRows& frame, std::size_t row)
      : values(static_cast<const T*>(frame.rows.data) + row * frame.rows.d),
        scale(static_cast<Real>(frame.scale)),
        d(static_cast<unsigned>(frame.rows.d)) {
    if constexpr (std::is_same_v<Real, double>) {
      offsets = frame.offsets;
    } else {
      offsets = frame.narrow_offsets;
    }
  }

  [[nodiscard]] __device__ bool is_aligned() const { return d % 4 == 0; }

  /// From a multiple of four. Columns past the row's end are zero.
  __device__ Four operator()(unsigned column) const { return is_aligned() ? four<true>(column) : four<false>(column); }

  template <bool Aligned>
  __device__ Four four(unsigned column) const {
    Pack<T, 4> raw{};
    if (Aligned) {
      if (column < d) raw = *reinterpret_cast<const Pack<T, 4>*>(values + column);
    } else {
      for (unsigned c = 0; c < 4; ++c) {
        if (column + c < d) raw.at[c] = values[column + c];
      }
    }
    const auto offset = *reinterpret_cast<const Pack<Real, 4>*>(offsets + column);
    Four framed;
    for (unsigned c = 0; c < 4; ++c)
      framed.at[c] = static_cast<float>(fma(static_cast<Real>(raw.at[c]), scale, -offset.at[c]));
    return framed;
  }
};

}  // namespace kmbench::engine::gpu
