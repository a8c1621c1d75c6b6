// Moves the rows of a box that changed cluster between the block's sums.
#pragma once

#include "library/core/cuda/warp.cuh"
#include "library/kmeans/cuda/box_job.cuh"
#include "library/kmeans/cuda/pass.hpp"

namespace kmbench::engine::gpu {

struct RowMove {
  unsigned row;
  unsigned labels;  ///< the old one in the high half, and the new one in the low
};
inline constexpr unsigned queue_size = 64;

/// One warp's, for one round. The arrays are in shared memory.
template <unsigned D, class T, bool Weighted>
struct BoxMoves {
  using Row = RowOf<D, T>;

  const BoxJob& job;
  Sum* sums;
  bool first;      ///< the rows are in no sum yet
  RowMove* queue;  ///< a box has few moves, so they wait until there is one for each lane
  unsigned queued = 0;

  /// Rows that all make the same move would queue at one address, so where there are many the warp adds them up first.
  __device__ void move(unsigned base, unsigned changed, const unsigned (&moves)[per_lane]) {
    constexpr int many = 12;
    for (unsigned lanes = 0; !Weighted && __popc(lanes = __ballot_sync(all_lanes, changed != 0)) >= many;) {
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

  /// Makes up to 32 of the queued moves.
  __device__ void drain() {
    const unsigned count = min(queued, 32U);
    queued -= count;
    __syncwarp();
    if (lane() < count) {
      const RowMove own = queue[queued + lane()];
      const Row row = job.row_at<Row>(own.row);
      if constexpr (Weighted) {
        move_weighted(row, job.weights[own.row], own.labels);
      } else {
        move_one(row, own.labels);
      }
    }
    __syncwarp();
  }

 private:
  __device__ void move_one(const Row& row, unsigned labels) const {
    transfer(labels, job.stride - 1, count_of(row));
    for (unsigned c = 0; c < D; ++c) {
      double rest = row.at[c];
#pragma unroll 1
      for (unsigned at = job.stride - 1 + c; at >= D && rest != 0;) {
        at -= D;
        transfer(labels, at, count_of(row) * static_cast<Sum>(take_limb(rest, job.anchors[at])));
      }
    }
  }

  __device__ void move_weighted(const Row& row, double weight, unsigned labels) const {
    const auto add = [&](std::size_t at, Sum limb) { transfer(labels, static_cast<unsigned>(at), limb); };
    job.shape.cut_weight(weight, job.anchors, add);
#pragma unroll
    for (unsigned c = 0; c < D; ++c) job.shape.cut_product(weight, row.at[c], c, job.anchors, add);
  }

  __device__ unsigned count_of(const Row& row) const {
    if constexpr (D == 3 && std::is_same_v<T, float>) {
      if (job.counted) return __float_as_uint(row.at[3]);
    }
    return 1;
  }

  __device__ void transfer(unsigned move, unsigned at, Sum value) const {
    Sum* to = sums + (move & 0xffff) * job.stride + at;
    if (first) return add_shared(to, value);
    move_shared(to, sums + (move >> 16) * job.stride + at, value);
  }

  __device__ static unsigned pick(const unsigned (&moves)[per_lane], unsigned bits) {
    return (bits & 1) != 0 ? moves[0] : (bits & 2) != 0 ? moves[1] : (bits & 4) != 0 ? moves[2] : moves[3];
  }

  /// Lane l keeps the total for place l of the sums, so that all the limbs are transferred at once.
  __device__ void move_together(unsigned base, unsigned bits, unsigned common) const {
    Row rows[per_lane];
    unsigned members = 0;
    for (unsigned p = 0; p < per_lane; ++p) {
      const Row row = job.row_at<Row>(base + 32 * p);
      rows[p] = (bits >> p & 1) != 0 ? row : Row{};
      members += (bits >> p & 1) * count_of(row);
    }
    members = warp_sum(members);
    Sum own = lane() == job.stride - 1 ? members : 0;
#pragma unroll
    for (unsigned c = 0; c < D; ++c) {
      double rest[per_lane];
      for (unsigned p = 0; p < per_lane; ++p) rest[p] = rows[p].at[c];
      bool left = true;
#pragma unroll 1
      for (unsigned at = job.stride - 1 + c; at >= D && __any_sync(all_lanes, left) != 0;) {
        at -= D;
        Sum total = 0;
        left = false;
        for (unsigned p = 0; p < per_lane; ++p) {
          total += count_of(rows[p]) * static_cast<Sum>(take_limb(rest[p], job.anchors[at]));
          left |= rest[p] != 0;
        }
        total = warp_sum(total);
        own = lane() == at ? total : own;
      }
    }
    if (own != 0) transfer(common, lane(), own);
  }
};

}  // namespace kmbench::engine::gpu
