// A scorer for small problems of any width. Points and centres are shifted, scaled and rounded to float16, to x and c,
// and one product on the tensor cores gives score = |c|^2 - 2 x.c. A warp reads both through the L1 cache, so it needs
// no shared memory and no barrier.
//
// With u = 2^-24, q = |x|^2, N = q + |c|^2 and D = |x - c|^2: a tensor core loses under 2 u of the largest term, at
// most 2 N, from each of the 17 that it adds in a step, and the norms lose u N for each column. The centre's number
// replaces a score's lowest b bits, which costs 2^(b - 22) N. So score + q is within gamma N <= gamma (3 q + 2 D) of D,
// where gamma = (96 steps + 32) u + 2^(b - 22) has 32 u to spare for evaluating the bound.
//
// The distance that rounding moved a point, e, is measured. That of a centre is at most the greatest one measured, and
// for any centre that is as near as the best, at most 2^-10 (|x| + sqrt(D) + e) + 2^-18: call the lesser f. By the
// triangle inequality the true nearest centre then has sqrt(D) <= sqrt(D of the best) + 2 (e + f).
#pragma once

#include "library/core/cuda/warp.cuh"
#include "library/distance/cuda/half_table.hpp"
#include "library/distance/cuda/tensor_scorer.cuh"

namespace kmbench::engine::gpu::half {

/// The norm of a centre that only pads.
inline constexpr float far_away = 0x1p100F;

/// Rounds one row, given coordinate(column) in the frame. A centre is stored times -2. Returns false, in some of the
/// lanes, if float16 cannot hold it.
template <class Coordinate>
__device__ bool pack(const Lanes& team, const Table& table, std::size_t row, unsigned d, float factor,
                     const Coordinate& coordinate) {
  float norm = 0;
  float moved = 0;
  bool fits = true;
  for (unsigned quad = team.rank(); quad < 4 * table.steps; quad += team.count) {
    Pack<__half, 4> halves;
#pragma unroll
    for (unsigned at = 0; at < 4; ++at) {
      const float value = 4 * quad + at < d ? static_cast<float>(coordinate(4 * quad + at)) : 0;
      const float rounded = __half2float(__float2half_rn(value));
      fits &= fabsf(value) < 30000;
      norm = fmaf(rounded, rounded, norm);
      moved = fmaf(value - rounded, value - rounded, moved);
      halves.at[at] = __float2half_rn(rounded * factor);
    }
    *reinterpret_cast<Pack<__half, 4>*>(table.quads + table.place(row) + quad / 4 * 32 + quad % 4) = halves;
  }
  norm = team.total(norm);
  moved = team.total(moved);
  if (team.rank() == 0) {
    table.norms[row] = norm;
    // The last two terms are for the rounding to float32 on the way, and for squares that underflow.
    table.errors[row] = sqrtf(moved) * (1 + 0x1p-10F) + 0x1p-22F * sqrtf(norm) + 0x1p-40F;
  }
  return fits;
}

/// One problem's centres, for a whole warp, each of whose lanes brings a row.
class Scorer {
 public:
  struct Ranked {
    unsigned nearest;
    float limit;  ///< no centre that scores more can be the nearest
    bool is_sure;
  };

  __device__ Scorer(const Table& points, const Table& centres, std::size_t first_centre, unsigned padded_k)
      : points_(points),
        quads_(centres.quads + centres.place(first_centre)),
        norms_(centres.norms + first_centre),
        padded_k_(padded_k) {
    number_bits_ = ~0U >> __clz(static_cast<int>(padded_k / 4 - 1));
    for (unsigned j = lane(); j < padded_k; j += 32)
      centre_error_ = fmaxf(centre_error_, centres.errors[first_centre + j]);
    centre_error_ = -warp_min(-centre_error_);
  }

  /// The loads are whole lines if lane l brings the row at this place among 32 consecutive ones.
  __device__ static unsigned place_of_lane() { return lane() % 4 * 8 + lane() / 4; }

  [[nodiscard]] __device__ Ranked rank(unsigned row) const {
    float best[4] = {INFINITY, INFINITY, INFINITY, INFINITY};
    float second[4] = {INFINITY, INFINITY, INFINITY, INFINITY};
    const float q = points_.norms[row];
    const float error = points_.errors[row];
    for_chunks(row, [&](unsigned first, const Scores& scores) {
#pragma unroll
      for (unsigned at = 0; at < 32; ++at) {
        const float key = __uint_as_float((__float_as_uint(scores[at]) & ~number_bits_) | (first / 4 + at % 8));
        second[at / 8] = fminf(second[at / 8], fmaxf(key, best[at / 8]));
        best[at / 8] = fminf(best[at / 8], key);
      }
    });
    auto own = TopTwo<false>::empty();
#pragma unroll
    for (unsigned r = 0; r < 4; ++r) {
      TopTwo<false> top{best[r], second[r], 0, centre_of(__float_as_uint(best[r]) & number_bits_), 0};
      for (unsigned apart = 1; apart < 4; apart *= 2) {
        const float other_second = __shfl_xor_sync(all_lanes, top.second, apart);
        top.enter(__shfl_xor_sync(all_lanes, top.best, apart), __shfl_xor_sync(all_lanes, top.nearest, apart));
        top.second = fminf(top.second, other_second);
      }
      if (lane() % 4 == r) own = top;
    }
    const float limit = limit_of(own.best, q, error);
    return {own.nearest, limit, own.second > limit};
  }

  /// Calls found(is_one, lane, centre) in all lanes at once, until each pair of a lane and a centre that is within its
  /// row's limit has been one.
  template <class Found>
  __device__ void list(unsigned row, float limit, const Found& found) const {
    float limits[4];
    for (unsigned r = 0; r < 4; ++r) limits[r] = __shfl_sync(all_lanes, limit, r, 4);
    for_chunks(row, [&](unsigned first, const Scores& scores) {
      unsigned marks = 0;
#pragma unroll
      for (unsigned at = 0; at < 32; ++at) marks |= scores[at] <= limits[at / 8] ? 1U << at : 0;
      for (; __any_sync(all_lanes, marks != 0); marks &= marks - 1) {
        const unsigned at = lowest_bit(marks) % 32;
        found(marks != 0, (lane() & ~3U) + at / 8, centre_of(first / 4 + at % 8));
      }
    });
  }

 private:
  /// A lane's scores of eight centres, for each of the four rows of its group of four lanes.
  struct Scores {
    float tiles[2][4][4];

    __device__ float operator[](unsigned at) const { return tiles[at / 16][at % 8 / 2][at / 8 % 2 * 2 + at % 2]; }
  };

  /// Of the lane's own, by its number among them.
  __device__ static unsigned centre_of(unsigned number) { return number / 2 * 8 + lane() % 4 * 2 + number % 2; }

  template <class Each>
  __device__ __forceinline__ void for_chunks(unsigned row, const Each& each) const {
    const unsigned steps = points_.steps;
    const uint2* rows[4];
    for (unsigned r = 0; r < 4; ++r)
      rows[r] = points_.quads + points_.place(__shfl_sync(all_lanes, row, r, 4)) + lane() % 4;
    for (unsigned first = 0; first < padded_k_; first += chunk) {
      Scores scores;
#pragma unroll
      for (unsigned tile = 0; tile < 4; ++tile) {
        const auto norms = *reinterpret_cast<const Pack<float, 2>*>(norms_ + first + 8 * tile + lane() % 4 * 2);
        for (unsigned at = 0; at < 8; ++at) scores.tiles[at / 4][tile][at % 4] = norms.at[at % 2];
      }
      const uint2* centres = quads_ + first * 4 * steps + lane();
#pragma unroll 2
      for (unsigned step = 0; step < steps; ++step) {
        Pack<unsigned, 2> points[4];
        for (unsigned r = 0; r < 4; ++r) points[r] = *reinterpret_cast<const Pack<unsigned, 2>*>(rows[r] + step * 32);
#pragma unroll
        for (unsigned tile = 0; tile < 4; ++tile) {
          const uint2 own = centres[(tile * steps + step) * 32];
          for (unsigned m = 0; m < 2; ++m)
            tensor::multiply(scores.tiles[m][tile], points[2 * m].at, points[2 * m + 1].at, own.x, own.y);
        }
      }
      each(first, scores);
    }
  }

  [[nodiscard]] __device__ float limit_of(float best, float q, float error) const {
    const float gamma = static_cast<float>(96 * points_.steps + 32 + 4 * (number_bits_ + 1)) * 0x1p-24F;
    const float distance = sqrtf((fmaxf(best + q, 0) + 3 * gamma * q) * (1 + 4 * gamma));
    const float reach =
        distance + 2 * (error + fminf(centre_error_, 0x1p-10F * (sqrtf(q) + distance + error) + 0x1p-18F));
    return reach * reach * (1 + 3 * gamma) - (1 - 3 * gamma) * q;
  }

  const Table& points_;
  const uint2* quads_;
  const float* norms_;
  unsigned padded_k_;
  unsigned number_bits_;
  float centre_error_ = 0;
};

}  // namespace kmbench::engine::gpu::half
