// What follows the filter in every assignment kernel: settle the near-ties in float64, and move the points that
// changed cluster between the integer sums. A warp does both together, for a point in each lane.
#pragma once

#include "impls/tuned/cuda/update.cuh"

namespace kmbench::tuned::gpu {

/// The two least scores so far.
struct Podium {
  float best;
  float second;
  unsigned nearest;

  __device__ static Podium empty() { return {INFINITY, INFINITY, 0}; }

  __device__ void enter(float score, unsigned centre) {
    nearest = score < best ? centre : nearest;
    second = fminf(second, fmaxf(score, best));
    best = fminf(best, score);
  }
};

/// The contract's own assignment of one point, with the centres shared out among the lanes.
template <class T>
__device__ unsigned settle(const Pass& pass, const T* point) {
  double least = INFINITY;
  unsigned nearest = 0;
  for (unsigned j = lane(); j < pass.k; j += 32) {
    double distance = 0;
#pragma unroll 4
    for (std::size_t c = 0; c < pass.points.d; ++c) {
      const double difference = point[c] - pass.columns[c * pass.k + j];
      distance += difference * difference;
    }
    if (distance < least) {
      least = distance;
      nearest = j;
    }
  }
  for (unsigned apart = 1; apart < 32; apart *= 2) {
    const double other_least = __shfl_xor_sync(all_lanes, least, apart);
    const unsigned other = __shfl_xor_sync(all_lanes, nearest, apart);
    if (other_least < least || (other_least == least && other < nearest)) {
      least = other_least;
      nearest = other;
    }
  }
  return nearest;
}

/// A block's view of the sums.
class BlockSums {
 public:
  /// The caller synchronises the block before the first `add`.
  __device__ BlockSums(const Pass& pass, Sum* shared) : pass_(pass), shared_(shared) {
    for (unsigned at = threadIdx.x; at < pass.shared_sum_count(); at += blockDim.x) shared[at] = 0;
  }

  __device__ void add(std::size_t at, Sum value) const {
    if (!pass_.shared_sums) {
      atomicAdd(&pass_.sums[at], value);
      return;
    }
    // Shared memory adds 32 bits natively, and 64 only in a compare-and-swap loop.
    auto* halves = reinterpret_cast<unsigned*>(&shared_[at]);
    const auto low = static_cast<unsigned>(value);
    const unsigned carry = atomicAdd(&halves[0], low) + low < low ? 1 : 0;
    if (const unsigned high = static_cast<unsigned>(value >> 32) + carry; high != 0) atomicAdd(&halves[1], high);
  }

  /// The last thing that a kernel does.
  __device__ void finish_round() const {
    if (!pass_.summing) return;
    __syncthreads();
    for (unsigned at = threadIdx.x; at < pass_.shared_sum_count(); at += blockDim.x) {
      if (shared_[at] != 0) atomicAdd(&pass_.sums[at], shared_[at]);
    }
    if (!pass_.updates || !is_last_block(pass_.progress)) return;
    update_centres(pass_, threadIdx.x, blockDim.x);
    close_round(pass_);
  }

 private:
  const Pass& pass_;
  Sum* shared_;
};

struct Move {
  unsigned row;
  unsigned from;
  unsigned to;
};

/// Shares the moves' coordinates out among the lanes.
template <class T>
__device__ void move_points(const Pass& pass, const T* x, unsigned d, const Move* moves, unsigned count,
                            const BlockSums& sums) {
  for (unsigned item = lane(); item < count * d; item += 32) {
    const Move move = moves[item / d];
    const unsigned c = item % d;
    double rest = x[std::size_t{move.row} * d + c];
    for (unsigned at = pass.stride - 1 + c; at >= d && rest != 0;) {
      at -= d;
      const auto limb = static_cast<Sum>(take_limb(rest, pass.anchors[at]));
      if (limb == 0) continue;
      sums.add(std::size_t{move.to} * pass.stride + at, limb);
      if (!pass.first) sums.add(std::size_t{move.from} * pass.stride + at, -limb);
    }
  }
}

/// For a whole warp. Lanes without a point pass `present` false. `moves` is the warp's own 32 places in shared memory.
template <class T>
__device__ void relabel(const Pass& pass, const T* x, unsigned d, bool present, unsigned row, unsigned nearest,
                        bool decided, Move* moves, const BlockSums& sums) {
  const unsigned old = present && !pass.first ? cuda::get_label(pass.labels, row) : 0;
  for (unsigned open = __ballot_sync(all_lanes, present && !decided); open != 0; open &= open - 1) {
    const unsigned owner = __ffs(static_cast<int>(open)) - 1;
    const unsigned settled = settle(pass, x + std::size_t{__shfl_sync(all_lanes, row, owner)} * d);
    if (lane() == owner) nearest = settled;
  }
  const bool changed = present && (pass.first || nearest != old);
  if (changed) cuda::set_label(pass.labels, row, nearest);
  const unsigned movers = __ballot_sync(all_lanes, changed && pass.summing);
  if (movers == 0) return;
  if (changed) {
    moves[lanes_before(movers)] = {row, old, nearest};
    sums.add(std::size_t{nearest + 1} * pass.stride - 1, 1);
    if (!pass.first) sums.add(std::size_t{old + 1} * pass.stride - 1, ~Sum{0});
  }
  __syncwarp();
  move_points(pass, x, d, moves, __popc(movers), sums);
  __syncwarp();
}

}  // namespace kmbench::tuned::gpu
