// Finds the nearest of a point's candidates. Teams of eight lanes take distances from 16-bit rows, two at a time, and
// in float64 only where their bounds overlap. The likeliest candidates go first, since each distance tightens the upper
// bound and may rule out the others.
#include "library/core/cuda/warp.cuh"
#include "library/distance/cuda/int8_fine.cuh"
#include "library/distance/cuda/int8_marks.cuh"
#include "library/kmeans/cuda/int8_pass.hpp"

namespace kmbench::engine::gpu {
namespace {

using int8::Key;
using int8::Rechecked;

constexpr unsigned threads = 128;
constexpr int blocks_each = 4;
constexpr unsigned teams = 32 / team_lanes;
/// What a comparison in float64 costs, in 16-bit distances.
constexpr unsigned exact_work = 16;

__device__ unsigned team() { return lane() / team_lanes; }
__device__ unsigned warp_index() { return static_cast<unsigned>(cuda::thread_index() / 32); }
__device__ unsigned warp_count() { return static_cast<unsigned>(cuda::thread_count() / 32); }

/// For a whole warp: whether centre a is nearer than b by the contract. The squares are the contract's, and the order
/// of adding them changes a sum by under 2^-36 of itself. So they are added in its order only if two sums are that
/// close.
__device__ bool beats(const Int8Pass& pass, std::size_t row, std::size_t a, std::size_t b) {
  const auto d = static_cast<unsigned>(pass.frame.rows.d);
  const auto squares = [&](double value, unsigned c) {
    const double from_a = value - pass.centres[a * d + min(c, d - 1)];
    const double from_b = value - pass.centres[b * d + min(c, d - 1)];
    return c < d ? double2{from_a * from_a, from_b * from_b} : double2{0, 0};
  };
  double2 sums{0, 0};
  const auto add = [&](double to_a, double to_b) { sums = {sums.x + to_a, sums.y + to_b}; };
  cuda::visit(pass.frame.rows, [&](const auto* x) {
    constexpr unsigned batch = 6;
#pragma unroll 1
    for (unsigned first = lane(); first < d; first += 32 * batch) {
#pragma unroll
      for (unsigned at = 0; at < batch; ++at) {
        const unsigned c = first + 32 * at;
        const double2 own = squares(static_cast<double>(x[row * d + min(c, d - 1)]), c);
        add(own.x, own.y);
      }
    }
  });
  for (unsigned apart = 1; apart < 32; apart *= 2)
    add(__shfl_xor_sync(all_lanes, sums.x, apart), __shfl_xor_sync(all_lanes, sums.y, apart));
  if (fabs(sums.x - sums.y) > (sums.x + sums.y) * 0x1p-34) return sums.x < sums.y;

  sums = {0, 0};
#pragma unroll 1
  for (unsigned c = lane(); c - lane() < d; c += 32) {
    const double2 own = squares(cuda::element(pass.frame.rows, row * d + min(c, d - 1)), c);
#pragma unroll 8
    for (int from = 0; from < 32; ++from) add(__shfl_sync(all_lanes, own.x, from), __shfl_sync(all_lanes, own.y, from));
  }
  return sums.x < sums.y || (sums.x == sums.y && a < b);
}

/// The same for each team that `asks`, about a point of its own.
__device__ bool beats_for_teams(const Int8Pass& pass, bool asks, unsigned row, unsigned a, unsigned b) {
  bool answer = false;
  for (unsigned left = __ballot_sync(all_lanes, asks && member() == 0); left != 0; left &= left - 1) {
    const unsigned source = lowest_bit(left);
    const auto theirs = [&](unsigned value) { return __shfl_sync(all_lanes, value, source); };
    const bool wins = beats(pass, theirs(row), theirs(a), theirs(b));
    if (source / team_lanes == team()) answer = wins;
  }
  return answer;
}

/// For one lane. Returns whether the round's rechecks have come to so much that the strategy hands over.
__device__ bool spend(const Int8Pass& pass, unsigned work) {
  const bool spent = atomicAdd(&pass.tally->work, work) + work >
                     int8::most_work(pass.frame.rows.n, pass.scoring, !pass.tally->keeps_bounds);
  if (spent) pass.progress->next = Next::hand_over;
  return spent;
}

/// Holds a warp's changes of label, one in each lane, so that they join the list together.
struct Changes {
  Relabelled own{};
  bool holds = false;
  unsigned turn = 0;

  /// For a whole warp, with a point in each team that is `present`.
  __device__ void settle(const Int8Pass& pass, bool present, unsigned row, unsigned label, unsigned nearest) {
    if (present && member() == turn && (pass.first || label != nearest)) {
      own = {row, label};
      holds = true;
      cuda::set_label(pass.labels, row, nearest);
    }
    if (++turn == team_lanes) flush(pass);
  }
  __device__ void flush(const Int8Pass& pass) {
    const unsigned place = append(&pass.tally->changed, holds);
    if (holds) pass.changed[place] = own;
    holds = false;
    turn = 0;
  }
};

/// The least two of a team's keys, of which each lane has two.
__device__ int2 least_two(int2 own) {
  int2 least{min(own.x, own.y), max(own.x, own.y)};
  for (unsigned apart = 1; apart < team_lanes; apart *= 2) {
    const int2 other{__shfl_xor_sync(all_lanes, least.x, apart), __shfl_xor_sync(all_lanes, least.y, apart)};
    least = {min(least.x, other.x), min(max(least.x, other.x), min(least.y, other.y))};
  }
  return least;
}

/// A team for each point. It loads `Batch` chunks at a time, in as many registers as `Blocks` leave it.
template <unsigned Batch, int Blocks>
__global__ __launch_bounds__(threads, Blocks) void recheck_kernel(const __grid_constant__ Int8Pass pass) {
  wait_for_earlier_kernels();
  const unsigned count = pass.tally->doubtful;
  const auto row_at = [&](unsigned first) { return first + team() < count ? pass.doubtful[first + team()] : 0; };
  Changes changes;
  unsigned work = 0;
  unsigned coming = row_at(teams * warp_index());
  unsigned after = row_at(teams * (warp_index() + warp_count()));
  for (unsigned first = teams * warp_index(); first < count; first += teams * warp_count()) {
    const bool present = first + team() < count;
    const unsigned row = coming;
    coming = after;
    after = row_at(first + 2 * teams * warp_count());
    prefetch_point(pass.points, row);
    if (member() == 0) {
      prefetch(pass.shortlists + std::size_t{coming} * int8::shortlist_size);
      prefetch(pass.limits + coming);
      prefetch(pass.points.terms + coming);
    }

    Key* const slots = pass.shortlists + std::size_t{row} * int8::shortlist_size + 2 * member();
    int2 waiting = present ? *reinterpret_cast<const int2*>(slots) : int2{int8::no_key, int8::no_key};
    int8::Limits limits = present ? pass.limits[row] : int8::Limits{};
    const unsigned label = present && !pass.first ? cuda::get_label(pass.labels, row) : 0;
    int8::Contest contest;
    while (true) {
      int2 next = least_two(waiting);
      const bool active = pass.keys.floor(next.x) <= limits.upper;
      if (!__any_sync(all_lanes, active)) break;
      if (pass.keys.floor(next.y) > limits.upper) next.y = next.x;
      const unsigned pair[2] = {pass.keys.index(next.x), pass.keys.index(next.y)};
      Rechecked found[2];
      measure<Batch>(pass.points, pass.packed, active, row, pair, found);
#pragma unroll 1
      for (unsigned which = 0; which < 2; ++which) {
        const Key key = which == 0 ? next.x : next.y;
        const Rechecked own = which == 0 ? found[0] : found[1];
        const bool enters = active && (which == 0 || next.y != next.x);
        const bool overlaps = enters && contest.overlaps(own);
        const bool wins = beats_for_teams(pass, overlaps, row, pass.keys.index(key), contest.nearest);
        if (!enters) continue;
        contest.enter(pass.keys.index(key), own, wins);
        work += overlaps ? exact_work : 1;
        limits.upper = fminf(limits.upper, contest.bounds.upper);
        if (waiting.x != key && waiting.y != key) continue;
        slots[waiting.x == key ? 0 : 1] = pass.keys.make(own.lower, pass.keys.index(key));
        waiting = {waiting.x == key ? int8::no_key : waiting.x, waiting.y == key ? int8::no_key : waiting.y};
      }
    }
    const bool decided = limits.rest > limits.upper;
    if (present && member() == 0) {
      pass.limits[row].upper = limits.upper;
      if (!decided) pass.unscored[atomicAdd(&pass.tally->crowded, 1)] = row;
    }
    changes.settle(pass, present && decided, row, label, contest.nearest);
  }
  changes.flush(pass);
  work = warp_sum(member() == 0 ? work : 0);
  if (lane() == 0 && work > 0) spend(pass, work);
}

/// A warp for each point, and two of its candidates at a time to each team.
__global__ __launch_bounds__(threads, blocks_each) void crowded_kernel(const __grid_constant__ Int8Pass pass,
                                                                       const RowList list, const unsigned* words) {
  wait_for_earlier_kernels();
  const unsigned length = 4 * pass.packed.tiles;
  Changes changes;
  for (unsigned place = warp_index(); place < list.size(); place += warp_count()) {
    const unsigned row = list[place];
    const unsigned label = pass.first ? 0 : cuda::get_label(pass.labels, row);
    Marks marks{words + std::size_t{place} * length, length};
    int8::Contest contest;
    unsigned work = 0;
    for (unsigned taken = 2 * teams; taken == 2 * teams; work += taken) {
      unsigned pair[2] = {};
      unsigned centre = 0;
      for (taken = 0; taken < 2 * teams && marks.take(centre); ++taken) {
        if (taken == 2 * team()) pair[0] = centre;
        if (taken / 2 == team()) pair[1] = centre;
      }
      Rechecked found[2];
      measure<3>(pass.points, pass.packed, 2 * team() < taken, row, pair, found);
#pragma unroll 1
      for (unsigned at = 0; at < taken; ++at) {
        const auto from_team = [&](auto even, auto odd) {
          return __shfl_sync(all_lanes, at % 2 == 0 ? even : odd, at / 2 * team_lanes);
        };
        const Rechecked own{from_team(found[0].lower, found[1].lower), from_team(found[0].upper, found[1].upper)};
        const unsigned j = from_team(pair[0], pair[1]);
        const bool overlaps = contest.overlaps(own);
        contest.enter(j, own, overlaps && beats(pass, row, j, contest.nearest));
        work += overlaps ? exact_work : 0;
      }
    }
    changes.settle(pass, team() == 0, row, label, contest.nearest);
    const bool spent = lane() == 0 && spend(pass, work);
    if (__any_sync(all_lanes, spent)) break;
  }
  changes.flush(pass);
}

}  // namespace

void queue_recheck(Gpu& gpu, const Int8Pass& pass) {
  const auto queue = [&](auto kernel, int blocks) {
    launch_early(gpu, kernel, grid_for(gpu, pass.frame.rows.n, threads / team_lanes, blocks), threads, 0, pass);
  };
  // Short rows hide their latency better behind more warps than behind more loads.
  if (pass.points.chunks <= 3) return queue(recheck_kernel<1, 6>, 6);
  queue(recheck_kernel<3, blocks_each>, blocks_each);
}

void queue_recheck_crowded(Gpu& gpu, const Int8Pass& pass, const RowList& list, const unsigned* words) {
  launch_early(gpu, crowded_kernel, grid_for(gpu, list.most, threads / 32, blocks_each), threads, 0, pass, list, words);
}

}  // namespace kmbench::engine::gpu
