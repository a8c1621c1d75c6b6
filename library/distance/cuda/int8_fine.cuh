// Distances from the 16-bit rows that the coarse and fine bytes make together, by teams of eight lanes.
//
// The bound is int8.hpp's, with steps that are 254 times finer. No coordinate is off by more than half of such a step,
// which gives the residuals e and f. Then y.z is off by at most e |z| + (|y| + e) f. The roundings in float32 are those
// listed there, but the norms here are summed in float32 over only eight terms, so they come to under 96 u N.
#pragma once

#include "library/core/cuda/launch.cuh"
#include "library/distance/cuda/int8_scorer.hpp"

namespace kmbench::engine::gpu {

inline constexpr unsigned team_lanes = 8;

__device__ inline unsigned member() { return lane() % team_lanes; }

template <class T>
__device__ T team_sum(T value, unsigned mask) {
  for (unsigned apart = 1; apart < team_lanes; apart *= 2) value += __shfl_xor_sync(mask, value, apart);
  return value;
}

/// For a team: starts the first chunks of a point on their way.
__device__ inline void prefetch_point(const PackedPoints& points, std::size_t row) {
  if (member() >= points.chunks) return;
  const std::size_t at = (row * points.chunks + member()) * chunk_columns;
  asm volatile("prefetch.global.L2 [%0];" ::"l"(points.values + at));
  if (points.fine != nullptr) asm volatile("prefetch.global.L2 [%0];" ::"l"(points.fine + at));
}

/// A lane's share of a product, in fine steps.
struct FineProduct {
  using Unit = Pack<int, 4>;

  int coarse = 0;
  int mixed = 0;
  int fine = 0;

  __device__ static Unit load(const std::int8_t* values, std::size_t at) { return *reinterpret_cast<const Unit*>(values + at); }
  __device__ void add(const Unit& x, const Unit& fine_x, const Unit& c, const Unit& fine_c) {
    for (unsigned w = 0; w < 4; ++w) {
      coarse = __dp4a(x.at[w], c.at[w], coarse);
      mixed = __dp4a(x.at[w], fine_c.at[w], __dp4a(fine_x.at[w], c.at[w], mixed));
      fine = __dp4a(fine_x.at[w], fine_c.at[w], fine);
    }
  }
  /// In coarse steps.
  [[nodiscard]] __device__ float total() const {
    constexpr float ratio = 1.0F / fine_steps;
    return fmaf(fmaf(static_cast<float>(fine), ratio, static_cast<float>(mixed)), ratio, static_cast<float>(coarse));
  }
};

/// For a whole warp. Each team that is `active` bounds its point's distances to a pair of centres.
__device__ inline void measure(const PackedPoints& points, const PackedCentres& centres, bool active, std::size_t row,
                               const unsigned (&pair)[2], int8::Rechecked (&found)[2]) {
  FineProduct products[2];
  int8::PointTerms point{};
  int8::CentreTerms terms[2];
  if (active) {
    point = points.terms[row];
    std::size_t at[2];
    for (unsigned which = 0; which < 2; ++which) {
      terms[which] = centres.terms[pair[which]];
      at[which] = unit_at(points.chunks, pair[which], 0, member());
    }
#pragma unroll 2
    for (unsigned chunk = 0; chunk < points.chunks; ++chunk) {
      const std::size_t own = (row * points.chunks + chunk) * chunk_columns + 16 * member();
      const FineProduct::Unit x = FineProduct::load(points.values, own);
      const FineProduct::Unit fine_x = points.fine != nullptr ? FineProduct::load(points.fine, own) : FineProduct::Unit{};
      for (unsigned which = 0; which < 2; ++which) {
        products[which].add(x, fine_x, FineProduct::load(centres.values, at[which]), FineProduct::load(centres.fine, at[which]));
        at[which] += stage_bytes;
      }
    }
  }
  const float residual_steps = 0.501F / fine_steps * sqrtf(static_cast<float>(points.chunks * chunk_columns));
  const float residual = points.fine != nullptr ? residual_steps * point.step : 1.001F * point.residual;
  const float reach = sqrtf(point.squares) + residual;
  for (unsigned which = 0; which < 2; ++which) {
    const float squares = terms[which].constant * (1 + int8::gamma);
    const float both = point.squares + squares;
    const float distance = both - 2 * point.step * terms[which].step * team_sum(products[which].total(), all_lanes);
    const float error = 2 * (residual * sqrtf(squares) + reach * residual_steps * terms[which].step) + 96 * 0x1p-24F * both + int8::tiny;
    found[which] = {int8::root_below(fmaxf(distance - error, 0)), int8::root_above(distance + error)};
  }
}

}  // namespace kmbench::engine::gpu
