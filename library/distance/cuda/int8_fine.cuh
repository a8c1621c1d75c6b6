// Distances from the 16-bit rows that the coarse and fine bytes make together, by teams of eight lanes.
// Points that have no fine bytes keep their coarse residual.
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

__device__ inline float team_sum(float value) {
  for (unsigned apart = 1; apart < team_lanes; apart *= 2) value += __shfl_xor_sync(all_lanes, value, apart);
  return value;
}

/// For a team: starts a point's first eight chunks on their way to the cache.
__device__ inline void prefetch_point(const PackedPoints& points, std::size_t row) {
  if (member() >= points.chunks) return;
  const std::size_t at = (row * points.chunks + member()) * chunk_columns;
  prefetch(points.values + at);
  if (points.fine != nullptr) prefetch(points.fine + at);
}

/// A lane's share of a product, in fine steps.
struct FineProduct {
  using Unit = Pack<int, 4>;

  int coarse = 0;
  int mixed = 0;
  int fine = 0;

  __device__ static Unit load(const std::int8_t* values, std::size_t at) {
    return *reinterpret_cast<const Unit*>(values + at);
  }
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
template <unsigned Batch>
__device__ void measure(const PackedPoints& points, const PackedCentres& centres, bool active, std::size_t row,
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
    // A batch's loads are all under way before the first is used.
    for (unsigned first = 0; first < points.chunks; first += Batch) {
      FineProduct::Unit units[Batch][6] = {};
#pragma unroll
      for (unsigned b = 0; b < Batch; ++b) {
        if (first + b >= points.chunks) break;
        const std::size_t own = (row * points.chunks + first + b) * chunk_columns + 16 * member();
        units[b][0] = FineProduct::load(points.values, own);
        if (points.fine != nullptr) units[b][1] = FineProduct::load(points.fine, own);
        for (unsigned which = 0; which < 2; ++which) {
          units[b][2 + 2 * which] = FineProduct::load(centres.values, at[which]);
          units[b][3 + 2 * which] = FineProduct::load(centres.fine, at[which]);
          at[which] += stage_bytes;
        }
      }
#pragma unroll
      for (unsigned b = 0; b < Batch; ++b) {
        if (first + b >= points.chunks) break;
        for (unsigned which = 0; which < 2; ++which)
          products[which].add(units[b][0], units[b][1], units[b][2 + 2 * which], units[b][3 + 2 * which]);
      }
    }
  }
  const float residual_steps = 0.501F / fine_steps * int8::root(static_cast<float>(points.chunks * chunk_columns));
  const float residual = points.fine != nullptr ? residual_steps * point.step : 1.001F * point.residual;
  const float reach = int8::root(point.squares) + residual;
  for (unsigned which = 0; which < 2; ++which) {
    const float squares = terms[which].constant * (1 + int8::gamma);
    const float both = point.squares + squares;
    const float distance = both - 2 * point.step * terms[which].step * team_sum(products[which].total());
    const float error = 2 * (residual * int8::root(squares) + reach * residual_steps * terms[which].step) +
                        96 * 0x1p-24F * both + int8::tiny;
    found[which] = {int8::root_below(fmaxf(distance - error, 0)), int8::root_above(distance + error)};
  }
}

}  // namespace kmbench::engine::gpu
