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

__device__ inline unsigned* point_words(const Table& table, std::size_t row) {
  return table.words + row / 8 * table.steps * 64 + row % 8 * 8;
}

/// Rounds one row, given coordinate(column) in the frame. A centre is stored times -2. Returns false, in some of the
/// lanes, if float16 cannot hold it.
template <bool IsCentre, class Coordinate>
__device__ bool pack(const Lanes& team, const Table& table, std::size_t row, unsigned d, const Coordinate& coordinate) {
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
      halves.at[at] = __float2half_rn(IsCentre ? -2 * rounded : rounded);
    }
    uint2 words;
    memcpy(&words, &halves, sizeof words);
    if constexpr (IsCentre) {
      unsigned* own =
          table.words + (row / 16 * table.steps + quad / 4) * 128 + row % 8 * 16 + quad % 4 * 4 + row / 8 % 2;
      own[0] = words.x;
      own[2] = words.y;
    } else {
      reinterpret_cast<uint2*>(point_words(table, row))[quad / 4 * 32 + quad % 4] = words;
    }
  }
  norm = team.total(norm);
  moved = team.total(moved);
  // The last two terms are for the rounding to float32 on the way, and for squares that underflow.
  if (team.rank() == 0) table.terms[row] = {norm, sqrtf(moved) * (1 + 0x1p-10F) + 0x1p-22F * sqrtf(norm) + 0x1p-40F};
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
        words_(reinterpret_cast<const uint4*>(centres.words + first_centre * centres.steps * 8) + lane()),
        terms_(centres.terms + first_centre),
        padded_k_(padded_k) {
    number_bits_ = ~0U >> __clz(static_cast<int>(padded_k / 8 - 1));
    for (unsigned j = lane(); j < padded_k; j += 32) centre_error_ = fmaxf(centre_error_, terms_[j].error);
    centre_error_ = -warp_min(-centre_error_);
  }

  /// The loads are whole lines if each lane brings the row at this place among 32 consecutive ones.
  __device__ static unsigned place_of_lane() { return lane() / 8 * 8 + lane() % 4 * 2 + lane() / 4 % 2; }

  /// Starts 32 consecutive rows on their way.
  __device__ void expect(unsigned first) const {
    for (unsigned line = lane(); line < 8 * points_.steps; line += 32)
      prefetch(point_words(points_, first & ~7U) + 32 * line);
  }

  [[nodiscard]] __device__ Ranked rank(unsigned row) const {
    TopTwo<false> tops[8];
    for (auto& top : tops) top = TopTwo<false>::empty();
    const Terms terms = points_.terms[row];
    for_chunks(row, 0, padded_k_, [&](unsigned first, const Scores& scores) {
#pragma unroll
      for (unsigned at = 0; at < 16; ++at) {
        const float key = numbered(scores[at], first / 8 + at / 8);
        tops[at % 8].second = fminf(tops[at % 8].second, fmaxf(key, tops[at % 8].best));
        tops[at % 8].best = fminf(tops[at % 8].best, key);
      }
    });
    // Eight lanes share eight rows. Each exchange leaves a lane half of its rows, and `nearest` names the best's lane.
    for (auto& top : tops) top.nearest = lane() / 4;
#pragma unroll
    for (unsigned half = 4; half > 0; half /= 2) {
      const bool is_upper = (lane() & 4 * half) != 0;
#pragma unroll
      for (unsigned r = 0; r < half; ++r) {
        const TopTwo<false> given = is_upper ? tops[r] : tops[r + half];
        if (is_upper) tops[r] = tops[r + half];
        tops[r].enter(__shfl_xor_sync(all_lanes, given.best, 4 * half),
                      half == 4 ? given.nearest ^ 4 : __shfl_xor_sync(all_lanes, given.nearest, 4 * half));
        tops[r].second = fminf(tops[r].second, __shfl_xor_sync(all_lanes, given.second, 4 * half));
      }
    }
    const float limit = limit_of(tops[0].best, terms.norm, terms.error);
    return {(__float_as_uint(tops[0].best) & number_bits_) * 8 + tops[0].nearest, limit, tops[0].second > limit};
  }

  /// Calls found(is_one, lane, centre) in all lanes at once, until each pair of a lane and a centre that is within its
  /// row's limit has been one.
  template <class Found>
  __device__ void list(unsigned row, float limit, const Found& found) const {
    // A word has the marks of two chunks. `found` comes after some words, when the points have left the registers.
    constexpr unsigned words = 4;
    float limits[8];
    for (unsigned r = 0; r < 8; ++r) limits[r] = __shfl_sync(all_lanes, limit, 4 * r + lane() % 4);
    for (unsigned begin = 0; begin < padded_k_; begin += 2 * words * chunk) {
      unsigned marks[words] = {};
      for_chunks(row, begin, min(begin + 2 * words * chunk, padded_k_), [&](unsigned first, const Scores& scores) {
        unsigned own = 0;
#pragma unroll
        for (unsigned at = 0; at < 16; ++at) own |= scores[at] <= limits[at % 8] ? 1U << at : 0;
        for (unsigned w = 0; w < words; ++w) marks[w] |= (first - begin) / 32 == w ? own << first % 32 : 0;
      });
      while (__any_sync(all_lanes, (marks[0] | marks[1] | marks[2] | marks[3]) != 0)) {
        unsigned at = UINT_MAX;
        for (unsigned w = 0; w < words; ++w) {
          if (at != UINT_MAX || marks[w] == 0) continue;
          at = 32 * w + lowest_bit(marks[w]);
          marks[w] &= marks[w] - 1;
        }
        found(at != UINT_MAX, at % 8 * 4 + lane() % 4, begin + at / 8 * 8 + lane() / 4);
      }
    }
  }

 private:
  /// Lane 4 g + t has centre g of a chunk for the rows of lanes t, t + 4 and so on, and then centre g + 8 for the same.
  struct Scores {
    float tiles[4][4];

    __device__ float operator[](unsigned at) const { return tiles[at % 8 / 2][at / 8 * 2 + at % 2]; }
  };

  /// In one instruction, where the compiler would take two.
  [[nodiscard]] __device__ float numbered(float score, unsigned number) const {
    unsigned bits = 0;
    asm("lop3.b32 %0, %1, %2, %3, 0xba;" : "=r"(bits) : "r"(__float_as_uint(score)), "r"(number_bits_), "r"(number));
    return __uint_as_float(bits);
  }

  template <unsigned Held, bool IsAll, class Each>
  __device__ __forceinline__ void score(const uint2* const (&rows)[4], unsigned begin, unsigned end,
                                        const Each& each) const {
    const unsigned steps = IsAll ? Held : points_.steps;
    uint2 points[Held][4];
    const auto load = [&](unsigned from) {
#pragma unroll
      for (unsigned at = 0; at < 4 * Held; ++at) points[at / 4][at % 4] = rows[at % 4][(from + at / 4) * 32];
    };
    if (IsAll) load(0);
    const uint4* centres = words_ + begin * steps * 2;
    const Terms* terms = terms_ + begin + lane() / 4;
#pragma unroll(Held == 1 ? 2 : 1)
    for (unsigned first = begin; first < end; first += chunk, terms += chunk) {
      const float norms[2] = {terms[0].norm, terms[8].norm};
      if (Held >= 4 && first + 2 * chunk < end)
        asm volatile("prefetch.global.L1 [%0];" ::"l"(centres + 64 * steps + (Held - 1) * lane()));
      Scores scores;
      for (unsigned at = 0; at < 16; ++at) scores.tiles[at / 4][at % 4] = norms[at % 4 / 2];
      for (unsigned from = 0; from < steps; from += Held, centres += 32 * Held) {
        if (!IsAll) load(from);
#pragma unroll
        for (unsigned step = 0; step < Held; ++step) {
          const uint4 own = centres[32 * step];
          for (unsigned i = 0; i < 4; ++i)
            tensor::multiply(scores.tiles[i], {own.x, own.z}, {own.y, own.w}, points[step][i].x, points[step][i].y);
        }
      }
      each(first, scores);
    }
  }

  template <class Each>
  __device__ __forceinline__ void for_chunks(unsigned row, unsigned begin, unsigned end, const Each& each) const {
    const uint2* rows[4];
    for (unsigned i = 0; i < 4; ++i) {
      const unsigned own = __shfl_sync(all_lanes, row, 8 * i + lane() / 4 % 2 * 4 + lane() / 8);
      rows[i] = reinterpret_cast<const uint2*>(point_words(points_, own)) + lane() % 4;
    }
    switch (points_.steps) {
      case 1: return score<1, true>(rows, begin, end, each);
      case 2: return score<2, true>(rows, begin, end, each);
      case 4: return score<4, true>(rows, begin, end, each);
      case most_held_steps: return score<most_held_steps, true>(rows, begin, end, each);
      default: return score<4, false>(rows, begin, end, each);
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
  const uint4* words_;  ///< this lane's first
  const Terms* terms_;
  unsigned padded_k_;
  unsigned number_bits_;
  float centre_error_ = 0;
};

}  // namespace kmbench::engine::gpu::half
