// Brings the points' bounds up to date, and finds what each point needs next. Four lanes share a point's shortlist. A
// warp takes 32 points, eight at a time, so that each lane ends with one point to record.
#include "library/core/cuda/launch.cuh"
#include "library/kmeans/cuda/int8_pass.hpp"

namespace kmbench::engine::gpu {
namespace {

using int8::Key;
using Quarter = Pack<Key, 4>;

constexpr unsigned threads = 256;
// A verdict is the nearest centre, or one of these.
constexpr unsigned several = 0xffffffff;
constexpr unsigned unknown = 0xfffffffe;

__device__ unsigned part() { return lane() % 4; }

__device__ float least_of_four(float value) {
  value = fminf(value, __shfl_xor_sync(all_lanes, value, 1));
  return fminf(value, __shfl_xor_sync(all_lanes, value, 2));
}

__device__ Quarter& quarter_of(Key* lists, std::size_t row) {
  return reinterpret_cast<Quarter*>(lists)[4 * row + part()];
}

__device__ unsigned verdict_on(const Int8Pass& pass, const Quarter& list, float upper) {
  // The candidates' count goes above the sum of their indices.
  constexpr unsigned one = 16 * int8::most_centres;
  unsigned found = 0;
  for (const Key key : list.at) found += pass.keys.floor(key) <= upper ? one + pass.keys.index(key) : 0;
  found += __shfl_xor_sync(all_lanes, found, 1);
  found += __shfl_xor_sync(all_lanes, found, 2);
  return found / one == 1 ? found % one : several;
}

/// What a point brings to its four lanes.
struct Held {
  Quarter list{{int8::no_key, int8::no_key, int8::no_key, int8::no_key}};
  int8::Limits limits{};
  int8::PointTerms terms{};
  unsigned row = 0;
  unsigned label = 0;
  bool present = false;
};

/// At least the distance to the centre that a scorer's key is for.
__device__ float upper_from(const Int8Pass& pass, const Held& point, Key scored, unsigned centre) {
  return pass.bound.upper_distance(point.terms, pass.keys.ceiling(scored), pass.packed.terms[centre]);
}

/// For a whole block: lists each point by its verdict, and records a change of label.
__device__ void record(const Int8Pass& pass, bool present, unsigned row, unsigned label, unsigned verdict) {
  __shared__ unsigned counts[3];
  __shared__ unsigned starts[3];
  if (threadIdx.x < 3) counts[threadIdx.x] = 0;
  __syncthreads();
  const bool changes = present && verdict < unknown && (pass.first || verdict != label);
  const unsigned unscored = append(&counts[0], present && verdict == unknown);
  const unsigned doubtful = append(&counts[1], present && verdict == several);
  const unsigned changed = append(&counts[2], changes);
  __syncthreads();
  if (const unsigned list = threadIdx.x; list < 3 && counts[list] > 0) {
    Tally& tally = *pass.tally;
    starts[list] =
        atomicAdd(list == 0 ? &tally.unscored : (list == 1 ? &tally.doubtful : &tally.changed), counts[list]);
  }
  __syncthreads();
  if (present && verdict == unknown) pass.unscored[starts[0] + unscored] = row;
  if (present && verdict == several) pass.doubtful[starts[1] + doubtful] = row;
  if (!changes) return;
  pass.changed[starts[2] + changed] = {row, label};
  cuda::set_label(pass.labels, row, verdict);
}

/// `revise` changes a point's bounds, and returns its verdict. Those of an unknown point are not worth storing.
template <class Revise>
__device__ void for_each_point(const Int8Pass& pass, const RowList& list, const Shortlists& fast, Revise revise) {
  wait_for_earlier_kernels();
  const unsigned count = list.size();
  if (blockIdx.x * threads >= count) return;
  const auto first = static_cast<unsigned>(cuda::thread_index() - lane()) + lane() / 4;
  const bool present = first + 8 * part() < count;
  const unsigned row = present ? list[first + 8 * part()] : 0;
  const unsigned label = present && !pass.first ? cuda::get_label(pass.labels, row) : 0;
  const int8::PointTerms terms = pass.points.terms[row];
  if (fast.keys != nullptr) prefetch(fast.rests + row);
  Held points[4];
#pragma unroll
  for (int turn = 0; turn < 4; ++turn) {
    Held& point = points[turn];
    point.row = __shfl_sync(all_lanes, row, turn, 4);
    point.present = first + 8 * turn < count;
    if (point.present) {
      point.list = quarter_of(pass.shortlists, point.row);
      point.limits = pass.limits[point.row];
      if (fast.keys != nullptr && part() == 0) prefetch(&quarter_of(fast.keys, point.row));
    }
  }
  unsigned verdicts[4];
#pragma unroll
  for (int turn = 0; turn < 4; ++turn) {
    const auto theirs = [&](auto value) { return __shfl_sync(all_lanes, value, turn, 4); };
    points[turn].label = theirs(label);
    points[turn].terms = {theirs(terms.step), theirs(terms.residual), theirs(terms.squares)};
    verdicts[turn] = revise(points[turn]);
  }
  unsigned verdict = 0;
#pragma unroll
  for (unsigned turn = 0; turn < 4; ++turn) {
    const Held& point = points[turn];
    if (turn == part()) verdict = verdicts[turn];
    if (!point.present || verdicts[turn] == unknown) continue;
    quarter_of(pass.shortlists, point.row) = point.list;
    if (part() == 0) pass.limits[point.row] = point.limits;
  }
  record(pass, present, row, label, verdict);
}

__global__ __launch_bounds__(threads) void adopt_kernel(const __grid_constant__ Int8Pass pass, const RowList scored) {
  for_each_point(pass, scored, {}, [&](Held& point) {
    // The least bound is for the centre with the least upper bound, or nearly.
    Key best = min(point.list.at[0], __shfl_xor_sync(all_lanes, point.list.at[0], 1));
    best = min(best, __shfl_xor_sync(all_lanes, best, 2));
    const float upper = upper_from(pass, point, best, pass.keys.index(best));
    point.limits = {upper, int8::root_below(point.limits.rest)};
    for (Key& key : point.list.at) key = int8::to_keep(pass.keys, key, pass.keys.index(key));
    if (point.present && part() == 0 && pass.sample.has(point.row))
      pass.gaps[point.row >> pass.sample.shift] = point.limits.rest - upper;
    const unsigned verdict = verdict_on(pass, point.list, upper);
    return point.limits.rest > upper ? verdict : several;
  });
}

/// Puts the fast centres that may matter on a point's shortlist. Its lanes then differ in their limits.
__device__ void merge_fast(const Int8Pass& pass, const FastScores& fast, Held& point) {
  auto& [upper, rest] = point.limits;
  const Quarter scored = quarter_of(fast.lists.keys, point.row);
  rest = fminf(rest, int8::root_below(fast.lists.rests[point.row]));
  for (unsigned at = 0; at < 4 && scored.at[at] < int8::no_key; ++at) {
    const float lower = int8::root_below(pass.keys.floor(scored.at[at]));
    if (lower >= rest) break;
    const unsigned centre = fast.centres[pass.keys.index(scored.at[at])];
    if (at == 0 && lower < upper) upper = fminf(upper, upper_from(pass, point, scored.at[0], centre));
    rest = fminf(rest, pass.keys.floor(int8::insert<4>(point.list.at, pass.keys.make(lower, centre))));
  }
}

__global__ __launch_bounds__(threads) void drift_kernel(const __grid_constant__ Int8Pass pass, float slow,
                                                        const FastScores fast) {
  for_each_point(pass, {nullptr, nullptr, static_cast<unsigned>(pass.frame.rows.n)}, fast.lists, [&](Held& point) {
    int8::Limits& limits = point.limits;
    limits = {int8::raised(limits.upper, pass.moves[point.label]), int8::lowered(limits.rest, slow)};
    for (Key& key : point.list.at) key = int8::drifted(pass.keys, key, pass.moves[pass.keys.index(key)], slow);
    if (fast.centres != nullptr) {
      merge_fast(pass, fast, point);
      limits = {least_of_four(limits.upper), least_of_four(limits.rest)};
    }
    const unsigned verdict = verdict_on(pass, point.list, limits.upper);
    return limits.rest > limits.upper ? verdict : unknown;
  });
}

}  // namespace

void queue_adopt(Gpu& gpu, const Int8Pass& pass, const RowList& list) {
  launch_early(gpu, adopt_kernel, cuda::blocks_for(list.most, threads), threads, 0, pass, list);
}

void queue_drift(Gpu& gpu, const Int8Pass& pass, float slow, const FastScores& fast) {
  launch_early(gpu, drift_kernel, cuda::blocks_for(pass.frame.rows.n, threads), threads, 0, pass, slow, fast);
}

}  // namespace kmbench::engine::gpu
