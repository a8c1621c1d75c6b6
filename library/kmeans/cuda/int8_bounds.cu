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

/// At least the distance to the centre that a scorer's key is for.
__device__ float upper_from(const Int8Pass& pass, std::size_t row, Key scored, unsigned centre) {
  return pass.bound.upper_distance(pass.points.terms[row], pass.keys.ceiling(scored), pass.packed.terms[centre]);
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

/// `revise` takes a row, and whether it may write to it, and returns the verdict.
template <class Revise>
__device__ void for_each_point(const Int8Pass& pass, const RowList& list, Revise revise) {
  const unsigned count = list.size();
  const auto first = static_cast<unsigned>(cuda::thread_index() - lane());
  if (first >= count) return;
  const unsigned place = first + lane() / 4 + 8 * part();
  const bool present = place < count;
  const unsigned row = list[present ? place : first];
  const unsigned label = pass.first ? 0 : cuda::get_label(pass.labels, row);
  unsigned verdict = 0;
#pragma unroll
  for (unsigned turn = 0; turn < 4; ++turn) {
    const unsigned found = revise(__shfl_sync(all_lanes, row, turn, 4), __shfl_sync(all_lanes, label, turn, 4),
                                  first + lane() / 4 + 8 * turn < count);
    if (turn == part()) verdict = found;
  }

  const bool changes = present && verdict < unknown && (pass.first || verdict != label);
  const unsigned unscored = append(&pass.tally->unscored, present && verdict == unknown);
  const unsigned doubtful = append(&pass.tally->doubtful, present && verdict == several);
  const unsigned changed = append(&pass.tally->changed, changes);
  if (present && verdict == unknown) pass.unscored[unscored] = row;
  if (present && verdict == several) pass.doubtful[doubtful] = row;
  if (!changes) return;
  pass.changed[changed] = {row, label};
  cuda::set_label(pass.labels, row, verdict);
}

__global__ __launch_bounds__(threads) void adopt_kernel(const __grid_constant__ Int8Pass pass, const RowList scored) {
  for_each_point(pass, scored, [&](std::size_t row, unsigned, bool present) {
    Quarter list{{int8::no_key, int8::no_key, int8::no_key, int8::no_key}};
    if (present) list = quarter_of(pass.shortlists, row);
    const float rest = present ? int8::root_below(pass.limits[row].rest) : 0;
    const Key best = list.at[0];
    const float upper =
        least_of_four(best < int8::no_key ? upper_from(pass, row, best, pass.keys.index(best)) : INFINITY);
    for (Key& key : list.at) key = int8::to_keep(pass.keys, key, pass.keys.index(key));
    const unsigned verdict = verdict_on(pass, list, upper);
    if (present) quarter_of(pass.shortlists, row) = list;
    if (present && part() == 0) {
      pass.limits[row] = {upper, rest};
      if (pass.sample.has(row)) pass.gaps[row >> pass.sample.shift] = rest - upper;
    }
    return rest > upper ? verdict : several;
  });
}

__global__ __launch_bounds__(threads) void drift_kernel(const __grid_constant__ Int8Pass pass, float slow,
                                                        const FastScores fast) {
  for_each_point(pass, {nullptr, nullptr, static_cast<unsigned>(pass.frame.rows.n)},
                 [&](std::size_t row, unsigned label, bool present) {
                   Quarter list = quarter_of(pass.shortlists, row);
                   const int8::Limits kept = pass.limits[row];
                   float upper = int8::raised(kept.upper, pass.moves[label]);
                   float rest = int8::lowered(kept.rest, slow);
                   for (Key& key : list.at) key = int8::drifted(pass.keys, key, pass.moves[pass.keys.index(key)], slow);
                   if (fast.centres != nullptr) {
                     const Quarter scored = quarter_of(fast.lists.keys, row);
                     rest = fminf(rest, int8::root_below(fast.lists.rests[row]));
                     for (unsigned at = 0; at < 4; ++at) {
                       if (scored.at[at] >= int8::no_key) break;
                       const unsigned centre = fast.centres[pass.keys.index(scored.at[at])];
                       const Key key = int8::to_keep(pass.keys, scored.at[at], centre);
                       if (pass.keys.floor(key) >= rest) break;
                       if (at == 0 && pass.keys.floor(key) < upper)
                         upper = fminf(upper, upper_from(pass, row, scored.at[0], centre));
                       rest = fminf(rest, pass.keys.floor(int8::insert<4>(list.at, key)));
                     }
                     upper = least_of_four(upper);
                     rest = least_of_four(rest);
                   }
                   const unsigned verdict = verdict_on(pass, list, upper);
                   if (!(rest > upper)) return unknown;
                   if (present) quarter_of(pass.shortlists, row) = list;
                   if (present && part() == 0) pass.limits[row] = {upper, rest};
                   return verdict;
                 });
}

}  // namespace

void queue_adopt(Gpu& gpu, const Int8Pass& pass, const RowList& list) {
  adopt_kernel<<<cuda::blocks_for(list.most, threads), threads, 0, gpu.stream()>>>(pass, list);
}

void queue_drift(Gpu& gpu, const Int8Pass& pass, float slow, const FastScores& fast) {
  drift_kernel<<<cuda::blocks_for(pass.frame.rows.n, threads), threads, 0, gpu.stream()>>>(pass, slow, fast);
}

}  // namespace kmbench::engine::gpu
