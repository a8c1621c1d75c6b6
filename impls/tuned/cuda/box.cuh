// One box of 128 rows, taken by a warp: find its candidate centres, score the rows against them, settle the near-ties,
// and move the rows that changed between the block's sums.
#pragma once

#include "impls/tuned/cuda/boxes.cuh"
#include "impls/tuned/cuda/launch.cuh"
#include "impls/tuned/cuda/pass.hpp"

namespace kmbench::tuned::gpu {

inline constexpr unsigned per_lane = 4;
inline constexpr unsigned box_rows = 32 * per_lane;
inline constexpr unsigned most_box_centres = 1024;
inline constexpr int most_box_limbs = 8;

/// In the filter's frame.
struct alignas(16) Box {
  float middle[4];
  float half[4];
};

/// What every round needs. The pointers are to device memory.
struct BoxJob {
  const void* rows;
  std::uint16_t* labels;
  Box* boxes;
  int* owners;  ///< for each box, the label of all its rows, or -1
  unsigned n;
  unsigned k;
  bool weighted;
  bool integer_centroids;
  double scale;
  double offsets[4];
  FilterBound bound;
  LimbFormat format;
  unsigned stride;
  int bases[4];
  double anchors[4 * most_box_limbs];
};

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

struct RowMove {
  unsigned row;
  unsigned labels;  ///< the old one in the high half, and the new one in the low
};
inline constexpr unsigned queue_size = 64;

/// A warp's view of one round. The arrays are in shared memory.
template <unsigned D, class T>
struct BoxRound {
  using Row = RowOf<D, T>;
  using Real = Converter<T>;

  const BoxJob& job;
  const double* centres;
  const Scorer<D>* table;
  Sum* sums;
  bool first;
  bool summing;
  RowMove* queue;  ///< a box has few moves, so they wait until there is one for each lane
  unsigned queued = 0;

  /// For one lane: whether the box's owner is still the only centre that can win in it.
  __device__ bool is_settled(unsigned number) const {
    const int owner = job.owners[number];
    const Box box = job.boxes[number];
    if (owner < 0) return false;
    const Scorer<D> winner = table[owner];
    const float margin = job.bound.margin(reach_of<D>(box), winner.at[0]);
    unsigned candidates = 0;
#pragma unroll 4
    for (unsigned j = 0; j < job.k; ++j) {
      const Scorer<D> centre = table[j];
      candidates += least_lead<D>(box, centre, winner) <= margin ? 1 : 0;
    }
    return candidates == 1;
  }

  /// For a whole warp.
  __device__ void assign(unsigned number) {
    const unsigned base = number * box_rows + lane();
    float points[per_lane][D];
    unsigned moves[per_lane];  // the old label in the high half, and the new one in the low
    for (unsigned p = 0; p < per_lane; ++p) {
      const Row row = row_at(base + 32 * p);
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
    int owner = -2;
    for_each(candidates, [&](unsigned j) {
      const Scorer<D> centre = table[j];
      constant = fmaxf(constant, centre.at[0]);
      owner = owner == -2 ? static_cast<int>(j) : -1;
      for (unsigned p = 0; p < per_lane; ++p) {
        const float score = score_at<D>(points[p], centre);
        nearest[p] = score < best[p] ? j : nearest[p];
        second[p] = fminf(second[p], fmaxf(score, best[p]));
        best[p] = fminf(best[p], score);
      }
    });
    if (lane() == 0) job.owners[number] = owner;

    const float margin = job.bound.margin(reach_of<D>(box), constant);
    unsigned changed = 0;
#pragma unroll
    for (unsigned p = 0; p < per_lane; ++p) {
      if (__any_sync(all_lanes, second[p] - best[p] <= margin) != 0)
        nearest[p] = settle(row_at(base + 32 * p), candidates);
      moves[p] |= nearest[p];
      if (moves[p] >> 16 == nearest[p] || base + 32 * p >= job.n) continue;
      job.labels[base + 32 * p] = static_cast<std::uint16_t>(nearest[p]);
      changed |= 1U << p;
    }
    if (summing) move(base, changed, moves);
  }

  /// Makes up to 32 of the queued moves.
  __device__ void drain() {
    const unsigned count = min(queued, 32U);
    queued -= count;
    __syncwarp();
    if (lane() < count) {
      const RowMove own = queue[queued + lane()];
      const Row row = row_at(own.row);
      transfer(own.labels, job.stride - 1, weight_of(row));
      for (unsigned c = 0; c < D; ++c) {
        double rest = row.at[c];
        for (unsigned at = job.stride - 1 + c; at >= D && rest != 0;) {
          at -= D;
          transfer(own.labels, at, weight_of(row) * static_cast<Sum>(take_limb(rest, job.anchors[at])));
        }
      }
    }
    __syncwarp();
  }

 private:
  __device__ Row row_at(unsigned at) const { return static_cast<const Row*>(job.rows)[min(at, job.n - 1)]; }

  __device__ Sum weight_of(const Row& row) const {
    if constexpr (D == 3 && std::is_same_v<T, float>) {
      if (job.weighted) return __float_as_uint(row.at[3]);
    }
    return 1;
  }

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

  /// Lane l returns a bit for each of the centres from 32 l on that can win in the box. Any centre will do to measure
  /// the others against, so the one that is best at the middle is found only roughly, with its index in its score.
  __device__ unsigned sift(const Box& box) const {
    float least = INFINITY;
    for (unsigned j = lane(); j < job.k; j += 32) {
      const Scorer<D> centre = table[j];
      least = fminf(least, __uint_as_float((__float_as_uint(score_at<D>(box.middle, centre)) & -most_box_centres) | j));
    }
    for (unsigned apart = 1; apart < 32; apart *= 2) least = fminf(least, __shfl_xor_sync(all_lanes, least, apart));
    const Scorer<D> winner = table[__float_as_uint(least) % most_box_centres];
    const float margin = job.bound.margin(reach_of<D>(box), winner.at[0]);
    unsigned own = 0;
    for (unsigned j = lane(); j - lane() < job.k; j += 32) {
      const Scorer<D> centre = table[min(j, job.k - 1)];
      const unsigned bits = __ballot_sync(all_lanes, j < job.k && least_lead<D>(box, centre, winner) <= margin);
      own = lane() == j / 32 ? bits : own;
    }
    return own;
  }

  template <class Visit>
  __device__ static void for_each(unsigned candidates, const Visit& visit) {
    for (unsigned words = __ballot_sync(all_lanes, candidates != 0); words != 0; words &= words - 1) {
      for (unsigned bits = __shfl_sync(all_lanes, candidates, lowest_bit(words)); bits != 0; bits &= bits - 1) {
        visit(lowest_bit(words) * 32 + lowest_bit(bits));
      }
    }
  }

  /// The contract's own assignment.
  __device__ unsigned settle(const Row& row, unsigned candidates) const {
    double least = INFINITY;
    unsigned nearest = 0;
    for_each(candidates, [&](unsigned j) {
      double distance = 0;
      for (unsigned c = 0; c < D; ++c) distance += (row.at[c] - centres[j * D + c]) * (row.at[c] - centres[j * D + c]);
      nearest = distance < least ? j : nearest;
      least = distance < least ? distance : least;
    });
    return nearest;
  }

  __device__ void transfer(unsigned move, unsigned at, Sum value) const {
    add_shared(sums + (move & 0xffff) * job.stride + at, value);
    if (!first) add_shared(sums + (move >> 16) * job.stride + at, -value);
  }

  __device__ static unsigned pick(const unsigned (&moves)[per_lane], unsigned bits) {
    return (bits & 1) != 0 ? moves[0] : (bits & 2) != 0 ? moves[1] : (bits & 4) != 0 ? moves[2] : moves[3];
  }

  /// Rows that all make the same move would queue at one address, so where there are many the warp adds them up first.
  __device__ void move(unsigned base, unsigned changed, const unsigned (&moves)[per_lane]) {
    constexpr int many = 12;
    for (unsigned lanes = 0; __popc(lanes = __ballot_sync(all_lanes, changed != 0)) >= many;) {
      const unsigned common = __shfl_sync(all_lanes, pick(moves, changed), lowest_bit(lanes));
      unsigned alike = 0;
      for (unsigned p = 0; p < per_lane; ++p) alike |= moves[p] == common ? changed & 1U << p : 0;
      if (__popc(__ballot_sync(all_lanes, alike != 0)) < many) break;
      move_together(base, alike, common);
      changed &= ~alike;
    }
    for (unsigned lanes = 0; (lanes = __ballot_sync(all_lanes, changed != 0)) != 0; changed &= changed - 1) {
      if (changed != 0) queue[queued + lanes_before(lanes)] = {base + 32 * lowest_bit(changed), pick(moves, changed)};
      queued += __popc(lanes);
      if (queued >= 32) drain();
    }
  }

  __device__ void move_together(unsigned base, unsigned bits, unsigned common) const {
    const auto transfer_sum = [&](unsigned at, Sum value) {
      for (unsigned apart = 1; apart < 32; apart *= 2) value += __shfl_xor_sync(all_lanes, value, apart);
      if (lane() == 0) transfer(common, at, value);
    };
    Row rows[per_lane];
    Sum weight = 0;
    for (unsigned p = 0; p < per_lane; ++p) {
      rows[p] = (bits >> p & 1) != 0 ? row_at(base + 32 * p) : Row{};
      weight += (bits >> p & 1) * weight_of(rows[p]);
    }
    transfer_sum(job.stride - 1, weight);
#pragma unroll
    for (unsigned c = 0; c < D; ++c) {
      double rest[per_lane];
      for (unsigned p = 0; p < per_lane; ++p) rest[p] = rows[p].at[c];
      bool left = true;
      for (unsigned at = job.stride - 1 + c; at >= D && __any_sync(all_lanes, left) != 0;) {
        at -= D;
        Sum total = 0;
        left = false;
        for (unsigned p = 0; p < per_lane; ++p) {
          total += weight_of(rows[p]) * static_cast<Sum>(take_limb(rest[p], job.anchors[at]));
          left |= rest[p] != 0;
        }
        transfer_sum(at, total);
      }
    }
  }
};

}  // namespace kmbench::tuned::gpu
