// Finds what each point needs next: from a product's verdict, or from its kept bounds once they have drifted.
#include "library/distance/cuda/shortlist.cuh"
#include "library/kmeans/cuda/int8_pass.hpp"

namespace kmbench::engine::gpu {
namespace {

using int8::Key;

constexpr unsigned threads = 256;
/// The verdict on a point whose nearest centre may not be on its shortlist.
constexpr unsigned unknown = several_candidates - 1;

/// For a whole block: lists each point by its verdict, and records a change of label.
__device__ void record(const Int8Pass& pass, bool present, unsigned row, unsigned label, unsigned verdict) {
  __shared__ unsigned counts[3];
  __shared__ unsigned starts[3];
  if (threadIdx.x < 3) counts[threadIdx.x] = 0;
  __syncthreads();
  const bool changes = present && verdict < unknown && (pass.first || verdict != label);
  const unsigned unscored = append(&counts[0], present && verdict == unknown);
  const unsigned doubtful = append(&counts[1], present && verdict == several_candidates);
  const unsigned changed = append(&counts[2], changes);
  __syncthreads();
  if (const unsigned list = threadIdx.x; list < 3 && counts[list] > 0) {
    Tally& tally = *pass.tally;
    starts[list] =
        atomicAdd(list == 0 ? &tally.unscored : (list == 1 ? &tally.doubtful : &tally.changed), counts[list]);
  }
  __syncthreads();
  if (present && verdict == unknown) pass.unscored[starts[0] + unscored] = row;
  if (present && verdict == several_candidates) pass.doubtful[starts[1] + doubtful] = row;
  if (!changes) return;
  pass.changed[starts[2] + changed] = {row, label};
  cuda::set_label(pass.labels, row, verdict);
}

__global__ __launch_bounds__(threads) void adopt_kernel(const __grid_constant__ Int8Pass pass, const RowList scored,
                                                        const unsigned* verdicts) {
  wait_for_earlier_kernels();
  const unsigned count = scored.size();
  if (blockIdx.x * threads >= count) return;
  const auto place = static_cast<unsigned>(cuda::thread_index());
  const unsigned row = place < count ? scored[place] : 0;
  const bool is_far =
      pass.first && !(pass.points.terms[row].is_in_range() && isfinite(pass.packed.bound->residual_steps));
  if (is_far) pass.progress->next = Next::hand_over;
  const bool present = place < count && !is_far;
  const unsigned verdict = present ? verdicts[place] : 0;
  const unsigned label = present && !pass.first ? cuda::get_label(pass.labels, row) : 0;
  if (present && pass.sample.has(row))
    pass.gaps[row >> pass.sample.shift] =
        int8::gap_of(pass.keys, pass.shortlists + std::size_t{row} * int8::shortlist_size, pass.limits[row]);
  record(pass, present, row, label, verdict);
}

/// Puts those of a lane's fast centres that may matter on its part of the shortlist. Returns the new bound for the
/// rest.
__device__ float merge_fast(const int8::Keys& keys, const unsigned* centres, const Quarter& scored, Quarter& list,
                            float rest) {
  for (const Key key : scored.at) {
    if (keys.floor(key) >= rest) break;
    rest = fminf(rest, keys.floor(int8::insert<4>(list.at, keys.make(keys.floor(key), centres[keys.index(key)]))));
  }
  return int8::bound_bits(least_of_four(int8::key_bits(rest)));
}

/// A lane takes one point's limits. It shares the shortlists of that point and three others with its neighbours.
__global__ __launch_bounds__(threads) void drift_kernel(const __grid_constant__ Int8Pass pass, const Shortlists fast) {
  wait_for_earlier_kernels();
  const auto n = static_cast<unsigned>(pass.frame.rows.n);
  const auto row = static_cast<unsigned>(cuda::thread_index());
  if (!pass.tally->keeps_bounds) {
    if (row < pass.tally->unscored) pass.unscored[row] = row;
    return;
  }
  const float slow = pass.tally->slow;
  const bool any_fast = pass.tally->fast > 0;
  const unsigned first = row / 4 * 4;
  const Quarter none{{int8::no_key, int8::no_key, int8::no_key, int8::no_key}};
  Quarter lists[4];
  Quarter scored[4];
  for (unsigned turn = 0; turn < 4; ++turn) {
    lists[turn] = first + turn < n ? quarter_of(pass.shortlists, first + turn) : none;
    scored[turn] = first + turn < n && any_fast ? quarter_of(fast.keys, first + turn) : none;
  }
  const unsigned label = row < n ? cuda::get_label(pass.labels, row) : 0;
  int8::Limits own = row < n ? pass.limits[row] : int8::Limits{};
  own = {int8::raised(own.upper, pass.moves[label]), int8::lowered(own.rest, slow)};
  if (row < n && any_fast) {
    const int8::Limits fresh = fast.limits[row];
    own = {fminf(own.upper, fresh.upper), fminf(own.rest, fresh.rest)};
  }
  for (Quarter& list : lists) {
    for (Key& key : list.at) key = int8::drifted(pass.keys, key, pass.moves[pass.keys.index(key)], slow);
  }

  unsigned verdict = 0;
#pragma unroll
  for (unsigned turn = 0; turn < 4; ++turn) {
    const float upper = __shfl_sync(all_lanes, own.upper, turn, 4);
    const float rest =
        merge_fast(pass.keys, pass.fast, scored[turn], lists[turn], __shfl_sync(all_lanes, own.rest, turn, 4));
    const unsigned found = verdict_on(pass.keys, lists[turn], upper);
    if (first + turn < n && rest > upper) quarter_of(pass.shortlists, first + turn) = lists[turn];
    if (first + turn != row) continue;
    own.rest = rest;
    verdict = rest > upper ? found : unknown;
  }
  if (row < n) pass.limits[row] = own;
  record(pass, row < n, row, label, verdict);
}

}  // namespace

void queue_adopt(Gpu& gpu, const Int8Pass& pass, const RowList& list, const unsigned* verdicts) {
  launch_early(gpu, adopt_kernel, cuda::blocks_for(list.most, threads), threads, 0, pass, list, verdicts);
}

void queue_drift(Gpu& gpu, const Int8Pass& pass, const Shortlists& fast) {
  launch_early(gpu, drift_kernel, cuda::blocks_for(pass.frame.rows.n, threads), threads, 0, pass, fast);
}

}  // namespace kmbench::engine::gpu
