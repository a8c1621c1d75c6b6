// Works through the list of changes: rechecks the near-ties in float64, and moves the points whose label did change
// between the integer sums.
#include "library/core/cuda/launch.cuh"
#include "library/kmeans/cuda/pass.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned batch = 64;
constexpr unsigned at_once = 4;  // loads in flight for each thread
constexpr std::size_t most_shared_sums = (std::size_t{40} << 10) / sizeof(Sum);

/// The contract's distances from a point to several centres.
template <unsigned Count, class T>
__device__ void measure(const Pass& pass, const T* point, const unsigned (&centres)[Count],
                        double (&distances)[Count]) {
#pragma unroll 8
  for (std::size_t c = 0; c < pass.points.d; ++c) {
    for (unsigned at = 0; at < Count; ++at) {
      const double difference = point[c] - pass.columns[c * pass.k + centres[at]];
      distances[at] += difference * difference;
    }
  }
}

template <class T>
__device__ unsigned recheck_pair(const Pass& pass, const T* point, const Change& change) {
  const unsigned centres[2] = {min(change.nearest, change.rival), max(change.nearest, change.rival)};
  double distances[2] = {};
  measure(pass, point, centres, distances);
  return distances[1] < distances[0] ? centres[1] : centres[0];
}

struct Nearest {
  double distance;
  unsigned centre;

  __device__ void merge(const Nearest& other) {
    if (other.distance < distance || (other.distance == distance && other.centre < centre)) *this = other;
  }
};

/// For a whole warp, as one of `warps` that share the centres out among their lanes.
template <class T>
__device__ Nearest recheck_share(const Pass& pass, const T* point, unsigned warps) {
  Nearest nearest{INFINITY, pass.k};
  for (unsigned j = threadIdx.x / 32 % warps * 64 + lane(); j < pass.k; j += 64 * warps) {
    const unsigned centres[2] = {j, min(j + 32, pass.k - 1)};
    double distances[2] = {};
    measure(pass, point, centres, distances);
    for (unsigned at = 0; at < 2; ++at) nearest.merge({distances[at], centres[at]});
  }
  for (unsigned apart = 1; apart < 32; apart *= 2)
    nearest.merge(
        {__shfl_xor_sync(all_lanes, nearest.distance, apart), __shfl_xor_sync(all_lanes, nearest.centre, apart)});
  return nearest;
}

/// For the whole block: rechecks the changes that any centre might win. They are few, and the round waits for the
/// slowest, so where there are many centres all the warps work on each.
template <class T>
__device__ void recheck_open(const Pass& pass, const T* x, Change* changes, unsigned size) {
  __shared__ Nearest shares[threads / 32];
  const unsigned warps = pass.k > threads ? threads / 32 : 1;
  for (unsigned at = threadIdx.x / 32 / warps; at < size; at += threads / 32 / warps) {
    if (changes[at].rival != Change::any) continue;
    Nearest nearest = recheck_share(pass, x + changes[at].row * pass.points.d, warps);
    if (warps > 1) {
      if (lane() == 0) shares[threadIdx.x / 32] = nearest;
      __syncthreads();
      for (const Nearest& share : shares) nearest.merge(share);
      __syncthreads();
    }
    if (threadIdx.x % (32 * warps) == 0) changes[at].nearest = nearest.centre;
  }
  __syncthreads();
}

struct Move {
  unsigned row;
  unsigned from;
  unsigned to;
};

struct Sums {
  const Pass& pass;
  Sum* shared;  ///< null to add straight to the global sums

  __device__ void move(const Move& move, unsigned at, Sum value) const {
    add(std::size_t{move.to} * pass.stride + at, value);
    if (!pass.first) add(std::size_t{move.from} * pass.stride + at, -value);
  }
  __device__ void add(std::size_t at, Sum value) const {
    if (shared != nullptr) return add_shared(shared + at, value);
    atomicAdd(reinterpret_cast<Sum*>(pass.state.sums) + at, value);
  }
};

/// For the whole block, with a few lanes to each point.
template <class T>
__device__ void move_points(const Pass& pass, const T* x, const Move* moves, unsigned count, const Sums& sums) {
  const auto d = static_cast<unsigned>(pass.points.d);
  const unsigned lanes = lanes_for(d);
  const unsigned step = threads / lanes;
  for (unsigned c = threadIdx.x % lanes; c < d; c += lanes) {
    const double top_anchor = pass.state.anchors[pass.stride - 1 - d + c];
    for (unsigned first = threadIdx.x / lanes; first < count; first += at_once * step) {
      T values[at_once];
      for (unsigned m = 0; m < at_once; ++m)
        values[m] = x[std::size_t{moves[min(first + m * step, count - 1)].row} * d + c];
#pragma unroll
      for (unsigned m = 0; m < at_once; ++m) {
        double rest = first + m * step < count ? static_cast<double>(values[m]) : 0;
        for (unsigned at = pass.stride - 1 + c; at >= d && rest != 0;) {
          const bool top = at >= pass.stride - 1;
          at -= d;
          sums.move(moves[first + m * step], at,
                    static_cast<Sum>(take_limb(rest, top ? top_anchor : pass.state.anchors[at])));
        }
      }
    }
  }
}

/// The same for weighted points. A point's weight counts as one more column.
template <class T>
__device__ void move_weighted(const Pass& pass, const T* x, const Move* moves, unsigned count, const Sums& sums) {
  const auto d = static_cast<unsigned>(pass.points.d);
#pragma unroll 1
  for (unsigned item = threadIdx.x; item < count * (d + 1); item += threads) {
    const Move move = moves[item / (d + 1)];
    const unsigned c = item % (d + 1);
    const auto add = [&](std::size_t at, Sum limb) {
      if (limb != 0) sums.move(move, static_cast<unsigned>(at), limb);
    };
    if (c < d) {
      pass.state.shape.cut_product(pass.weights[move.row], x[std::size_t{move.row} * d + c], c, pass.state.anchors,
                                   add);
    } else {
      pass.state.shape.cut_weight(pass.weights[move.row], pass.state.anchors, add);
    }
  }
}

template <class T>
__global__ void __launch_bounds__(threads, 4)
    relabel_kernel(const __grid_constant__ Pass pass, const T* x, bool may_share) {
  extern __shared__ Sum shared_sums[];
  __shared__ Change changes[batch];
  __shared__ Move moves[batch];
  __shared__ unsigned moving;
  wait_for_earlier_kernels();
  const unsigned count = pass.is_due(pass.state.progress) ? pass.lengths->changes : 0;
  if (blockIdx.x * batch >= count) return;
  // Gathering in shared memory pays once a block has more changes than there are clusters.
  const Sums sums{pass, may_share && count / gridDim.x >= min(pass.k, batch / 2) ? shared_sums : nullptr};
  for (unsigned at = threadIdx.x; sums.shared != nullptr && at < pass.sum_count(); at += threads) shared_sums[at] = 0;

  for (unsigned first = blockIdx.x * batch; first < count; first += gridDim.x * batch) {
    const unsigned size = min(batch, count - first);
    Change own{0, 0, Change::none};
    unsigned old = 0;
    if (threadIdx.x < size) {
      own = pass.changes[first + threadIdx.x];
      if (!pass.first) old = cuda::get_label(pass.labels, own.row);
      if (own.rival < Change::any) own.nearest = recheck_pair(pass, x + own.row * pass.points.d, own);
      changes[threadIdx.x] = own;
    }
    if (threadIdx.x == 0) moving = 0;
    if (__syncthreads_or(own.rival == Change::any) != 0) recheck_open(pass, x, changes, size);
    const Move move{own.row, old, threadIdx.x < size ? changes[threadIdx.x].nearest : 0};
    const bool changed = threadIdx.x < size && (pass.first || move.to != old);
    const unsigned place = append(&moving, changed && pass.summing);
    if (changed) cuda::set_label(pass.labels, move.row, move.to);
    if (changed && pass.summing) {
      moves[place] = move;
      if (pass.weights == nullptr) sums.move(move, pass.stride - 1, 1);
    }
    __syncthreads();
    if (moving > 0 && pass.weights == nullptr) {
      move_points(pass, x, moves, moving, sums);
    } else if (moving > 0) {
      move_weighted(pass, x, moves, moving, sums);
    }
    __syncthreads();
  }
  for (unsigned at = threadIdx.x; sums.shared != nullptr && at < pass.sum_count(); at += threads) {
    if (shared_sums[at] != 0) atomicAdd(reinterpret_cast<Sum*>(pass.state.sums) + at, shared_sums[at]);
  }
}

}  // namespace

void queue_relabel(Gpu& gpu, const Pass& pass) {
  const bool may_share = pass.summing && pass.sum_count() <= most_shared_sums;
  pass.points.visit([&](const auto* x) {
    launch_early(gpu, relabel_kernel<Pointee<decltype(x)>>, grid_for(gpu, pass.points.n, batch, 4), threads,
                 may_share ? pass.sum_count() * sizeof(Sum) : 0, pass, x, may_share);
  });
}

}  // namespace kmbench::engine::gpu
