// One box of 128 rows, taken by a warp: find its candidate centres, score the rows against them, and recheck the
// near-ties. With a few hundred thousand rows a round lasts as long as its slowest box, so the steps are kept short.
#pragma once

#include "library/kmeans/cuda/box_moves.cuh"

namespace kmbench::engine::gpu {

/// A centre's row of the score table: the constant, then -2c.
template <unsigned D>
using Scorer = Pack<float, std::bit_ceil(D + 1)>;

template <unsigned D>
__device__ float score_at(const float* point, const Scorer<D>& centre) {
  float sum = centre.at[0];
  for (unsigned c = 0; c < D; ++c) sum = fmaf(point[c], centre.at[c + 1], sum);
  return sum;
}

template <unsigned D>
__device__ float reach_of(const Box& box) {
  float reach = 0;
  for (unsigned c = 0; c < D; ++c)
    reach = fmaf(fabsf(box.middle[c]) + box.half[c], fabsf(box.middle[c]) + box.half[c], reach);
  return reach;
}

/// The least that `centre` scores above `winner` anywhere in the box.
template <unsigned D>
__device__ float least_lead(const Box& box, const Scorer<D>& centre, const Scorer<D>& winner) {
  float least = centre.at[0] - winner.at[0];
  for (unsigned c = 0; c < D; ++c) {
    const float slope = centre.at[c + 1] - winner.at[c + 1];
    least = fmaf(-fabsf(slope), box.half[c], fmaf(slope, box.middle[c], least));
  }
  return least;
}

/// A warp's view of one round. The arrays are in shared memory.
template <unsigned D, class T, bool Weighted>
struct BoxRound {
  using Row = RowOf<D, T>;
  using Real = Converter<T>;

  const BoxJob& job;
  const double* centres;
  const Scorer<D>* table;
  bool first;
  bool summing;
  BoxMoves<D, T, Weighted> mover;

  /// For a whole warp, with a box for each group of `lanes`: whether its owner is still the only centre that can win.
  __device__ bool is_unchanged(unsigned number, unsigned lanes) const {
    const int owner = job.owners[number];
    const Box box = job.boxes[number];
    const Scorer<D> winner = table[max(owner, 0)];
    const float margin = job.bound.margin(reach_of<D>(box), winner.at[0]);
    const unsigned own = lane() & (lanes - 1);
    unsigned candidates = 0;
#pragma unroll 4
    for (unsigned j = own; j < job.k; j += lanes) {
      const Scorer<D> centre = table[j];
      candidates += least_lead<D>(box, centre, winner) <= margin ? 1 : 0;
    }
    const unsigned expected = (owner & (lanes - 1)) == own ? 1 : 0;
    return count_in_group(owner < 0 || candidates != expected, lanes) == 0;
  }

  /// For a whole warp.
  __device__ void assign(unsigned number) {
    const unsigned base = number * box_rows + lane();
    float points[per_lane][D];
    unsigned moves[per_lane];  // the old label in the high half, and the new one in the low
    for (unsigned p = 0; p < per_lane; ++p) {
      const Row row = job.row_at<Row>(base + 32 * p);
      for (unsigned c = 0; c < D; ++c)
        points[p][c] = to_frame<Real>(row.at[c], static_cast<Real>(job.scale), static_cast<Real>(job.offsets[c]));
      moves[p] = first ? 0xffff0000 : unsigned{job.labels[min(base + 32 * p, job.n - 1)]} << 16;
    }
    const Box box = first ? enclose(points) : job.boxes[number];
    if (first && lane() == 0) job.boxes[number] = box;
    const unsigned candidates = sift(box);

    float best[per_lane];
    float second[per_lane];
    unsigned nearest[per_lane] = {};
    for (unsigned p = 0; p < per_lane; ++p) best[p] = second[p] = INFINITY;
    float constant = 0;
    unsigned count = 0;
    for_each(candidates, [&](unsigned j, const Scorer<D>& centre) {
      constant = fmaxf(constant, centre.at[0]);
      ++count;
      for (unsigned p = 0; p < per_lane; ++p) {
        const float score = score_at<D>(points[p], centre);
        nearest[p] = score < best[p] ? j : nearest[p];
        second[p] = fminf(second[p], fmaxf(score, best[p]));
        best[p] = fminf(best[p], score);
      }
    });
    if (lane() == 0) job.owners[number] = count == 1 ? static_cast<int>(nearest[0]) : -1;

    const float margin = job.bound.margin(reach_of<D>(box), constant);
    unsigned close = 0;
    for (unsigned p = 0; p < per_lane; ++p) close |= second[p] - best[p] <= margin ? 1U << p : 0;
#pragma unroll 1
    for (unsigned left = warp_or(close); left != 0; left &= left - 1) {
      const unsigned p = lowest_bit(left);
      const bool needs = (close >> p & 1) != 0;
      const unsigned found = recheck(job.row_at<Row>(base + 32 * p), needs, candidates, count);
      for (unsigned q = 0; q < per_lane; ++q) nearest[q] = needs && q == p ? found : nearest[q];
    }

    unsigned changed = 0;
    for (unsigned p = 0; p < per_lane; ++p) {
      moves[p] |= nearest[p];
      if (moves[p] >> 16 == nearest[p] || base + 32 * p >= job.n) continue;
      job.labels[base + 32 * p] = static_cast<std::uint16_t>(nearest[p]);
      changed |= 1U << p;
    }
    if (summing) mover.move(base, changed, moves);
  }

 private:
  __device__ static Box enclose(const float (&points)[per_lane][D]) {
    Box box{};
    for (unsigned c = 0; c < D; ++c) {
      float low = fminf(fminf(points[0][c], points[1][c]), fminf(points[2][c], points[3][c]));
      float high = fmaxf(fmaxf(points[0][c], points[1][c]), fmaxf(points[2][c], points[3][c]));
      for (unsigned apart = 1; apart < 32; apart *= 2) {
        low = fminf(low, __shfl_xor_sync(all_lanes, low, apart));
        high = fmaxf(high, __shfl_xor_sync(all_lanes, high, apart));
      }
      box.middle[c] = (low + high) / 2;
      box.half[c] = fmaxf(high - box.middle[c], box.middle[c] - low);
    }
    return box;
  }

  /// Lane l returns bit i if centre 32 i + l can win in the box. Any centre will do to measure the others against, so
  /// the one that is best at the middle is found only roughly, with its index in its score.
  __device__ unsigned sift(const Box& box) const {
    float least = INFINITY;
#pragma unroll 2
    for (unsigned row = 0; row < job.k; row += 32) {
      const unsigned j = min(row + lane(), job.k - 1);
      const Scorer<D> centre = table[j];
      least = fminf(least, __uint_as_float((__float_as_uint(score_at<D>(box.middle, centre)) & -most_box_centres) | j));
    }
    const Scorer<D> winner = table[__float_as_uint(warp_min(least)) % most_box_centres];
    const float margin = job.bound.margin(reach_of<D>(box), winner.at[0]);
    unsigned own = 0;
#pragma unroll 2
    for (unsigned row = 0, bit = 1; row < job.k; row += 32, bit *= 2) {
      const Scorer<D> centre = table[min(row + lane(), job.k - 1)];
      const bool can_win = least_lead<D>(box, centre, winner) <= margin;
      own |= can_win && row + lane() < job.k ? bit : 0;
    }
    return own;
  }

  /// In ascending order. The next one's row of the table is read while this one is visited.
  template <class Visit>
  __device__ void for_each(unsigned candidates, const Visit& visit) const {
    for (unsigned words = warp_or(candidates); words != 0; words &= words - 1) {
      const unsigned word = lowest_bit(words);
      unsigned bits = __ballot_sync(all_lanes, candidates >> word & 1);
      unsigned next = word * 32 + lowest_bit(bits);
      for (Scorer<D> ahead = table[next]; bits != 0;) {
        const unsigned j = next;
        const Scorer<D> centre = ahead;
        bits &= bits - 1;
        next = bits != 0 ? word * 32 + lowest_bit(bits) : j;
        ahead = table[next];
        visit(j, centre);
      }
    }
  }

  struct Nearest {
    double distance = INFINITY;
    unsigned centre = 0;
  };

  /// The contract's own comparison, given the centres in ascending order.
  __device__ void consider(const Row& row, unsigned j, Nearest& nearest) const {
    double distance = 0;
    for (unsigned c = 0; c < D; ++c) distance += (row.at[c] - centres[j * D + c]) * (row.at[c] - centres[j * D + c]);
    if (distance < nearest.distance) nearest = {distance, j};
  }

  /// The nearest centre, for each lane that `needs` it. The warp goes through the rows or the candidates, whichever
  /// is quicker, and its lanes share out the others.
  __device__ unsigned recheck(const Row& row, bool needs, unsigned candidates, unsigned count) const {
    Nearest nearest;
    unsigned waiting = __ballot_sync(all_lanes, needs);
    if (__popc(waiting) * (3 + count / 16) >= count) {
      for_each(candidates, [&](unsigned j, const Scorer<D>& /*centre*/) { consider(row, j, nearest); });
      return nearest.centre;
    }
    for (; waiting != 0; waiting &= waiting - 1) {
      Row theirs{};
      for (unsigned c = 0; c < D; ++c) theirs.at[c] = __shfl_sync(all_lanes, row.at[c], lowest_bit(waiting));
      Nearest share;
      for (unsigned bits = candidates; bits != 0; bits &= bits - 1)
        consider(theirs, 32 * lowest_bit(bits) + lane(), share);
      const unsigned winner = warp_min(share.distance == warp_min(share.distance) ? share.centre : most_box_centres);
      if (lane() == lowest_bit(waiting)) nearest.centre = winner;
    }
    return nearest.centre;
  }
};

}  // namespace kmbench::engine::gpu
