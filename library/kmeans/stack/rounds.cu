// Lloyd's rounds for all the problems of a stack. A block labels a part of one problem's rows, and moves those that
// change cluster between the exact sums. If every problem is one part, its block goes on to the update and the next
// round. Otherwise a second kernel makes the updates.
//
// A warp sets aside the rows for which the float16 scorer is unsure. When it has 32, it scores them again to list their
// candidates, and measures those by the contract's formula.
#include "library/core/cuda/queue.cuh"
#include "library/distance/cuda/half_scorer.cuh"
#include "library/kmeans/cuda/rules.cuh"
#include "library/kmeans/stack/kernels.hpp"

namespace kmbench::engine::gpu::stack {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned warps = threads / 32;

__device__ unsigned columns_of(const Stack& stack) { return static_cast<unsigned>(stack.points.d); }

__device__ std::uint64_t* sums_of(const Rounds& job, unsigned p, unsigned j) {
  return job.sums + (std::size_t{p} * (job.k + 1) + j) * job.shape.stride();
}

/// Adds the squares of `Count` columns at a time, as long as so many are left. Loads are of up to four.
template <unsigned Count, class T>
__device__ __forceinline__ void add_squares(const T*& x, const double*& centre, unsigned& left, double& sum) {
  constexpr unsigned width = Count < 4 ? Count : 4;
#pragma unroll(Count < 16 ? 2 : 1)
  for (; left >= Count; left -= Count, x += Count, centre += Count) {
    Pack<T, width> values[Count / width];
    for (unsigned at = 0; at < Count / width; ++at) values[at] = reinterpret_cast<const Pack<T, width>*>(x)[at];
    const auto others = *reinterpret_cast<const Pack<double, Count>*>(centre);
    for (unsigned at = 0; at < Count; ++at) {
      const double step = static_cast<double>(values[at / width].at[at % width]) - others.at[at];
      sum += step * step;
    }
  }
}

__device__ __noinline__ double squared_distance(const Points points, std::size_t row, const double* centre) {
  auto left = static_cast<unsigned>(points.d);
  double sum = 0;
  cuda::visit(points, [&](const auto* x) {
    x += row * left;
    if (left % 4 != 0) return add_squares<1>(x, centre, left, sum);
    add_squares<16>(x, centre, left, sum);
    add_squares<4>(x, centre, left, sum);
  });
  return sum;
}

struct Unsure {
  unsigned row;
  float limit;
};

struct Move {
  unsigned row;
  unsigned short from;
  unsigned short to;
};

struct WarpLists {
  Unsure unsure[64];
  unsigned pairs[64];
  Move moves[64];
};

/// Adds a limb to the sums of the cluster that a row joins, and takes it from any that it leaves.
__device__ auto adder(const Rounds& job, std::uint64_t* sums, const Move& move) {
  const auto stride = static_cast<unsigned>(job.shape.stride());
  auto* all = reinterpret_cast<unsigned long long*>(sums);
  return [all, to = move.to * stride, from = move.from * stride, leaves = move.from < job.k](unsigned at,
                                                                                             std::uint64_t limb) {
    if (limb != 0) atomicAdd(all + (to + at), limb);
    if (limb != 0 && leaves) atomicAdd(all + (from + at), -limb);
  };
}

__device__ __noinline__ void move_any_value(const Rounds& job, std::uint64_t* sums, const Move move, unsigned c,
                                            double value) {
  const auto add = adder(job, sums, move);
  if (job.weights != nullptr) return job.shape.cut_product(job.weights[move.row], value, c, job.anchors, add);
  const auto d = static_cast<int>(job.points.d);
  for (int at = (job.shape.format.count - 1) * d + static_cast<int>(c); at >= 0 && value != 0; at -= d)
    add(at, static_cast<std::uint64_t>(take_limb(value, job.anchors[at])));
}

/// For a whole warp, and up to 32 rows.
__device__ __forceinline__ void move_rows(const Rounds& job, unsigned p, const Move* moves, unsigned count) {
  std::uint64_t* sums = sums_of(job, p, 0);
  if (lane() < count) {
    const Move move = moves[lane()];
    job.touched[p * job.k + move.to] = 1;
    if (move.from < job.k) job.touched[p * job.k + move.from] = 1;
    job.weights != nullptr ? job.shape.cut_weight(job.weights[move.row], job.anchors, adder(job, sums, move))
                           : adder(job, sums, move)(job.shape.mass_at(), 1);
  }
  const unsigned d = columns_of(job);
  const Lanes team{lanes_for(d)};
  const unsigned teams = 32 / team.count;
  constexpr unsigned at_once = 8;
  for (unsigned c = team.rank(); c < d; c += team.count) {
    const unsigned top = (job.shape.format.count - 1) * d + c;
    const double anchor = job.anchors[top];
    for (unsigned first = lane() / team.count; first < count; first += at_once * teams) {
      double values[at_once];
      cuda::visit(job.points, [&](const auto* x) {
        for (unsigned at = 0; at < at_once; ++at)
          values[at] = static_cast<double>(x[std::size_t{moves[min(first + at * teams, count - 1)].row} * d + c]);
      });
#pragma unroll
      for (unsigned at = 0; at < at_once && first + at * teams < count; ++at) {
        const Move move = moves[first + at * teams];
        // Most values lie in the highest limb alone.
        if (job.weights == nullptr)
          adder(job, sums, move)(top, static_cast<std::uint64_t>(take_limb(values[at], anchor)));
        if (values[at] != 0) move_any_value(job, sums, move, c, values[at]);
      }
    }
  }
  __syncwarp();
}

/// One warp's share of an assignment.
class Labeller {
 public:
  __device__ Labeller(const Rounds& job, unsigned p, const Progress& progress, WarpLists& lists)
      : job_(job),
        p_(p),
        is_first_(progress.rounds == 0),
        is_summing_(progress.next == Next::round),
        scorer_(job.packed_points, job.packed_centres, std::size_t{p} * job.padded_k, job.padded_k),
        unsure_{lists.unsure},
        pairs_{lists.pairs},
        moves_{lists.moves} {}

  __device__ void label(const Part& part) {
    for (unsigned first = part.first + threadIdx.x / 32 * 32; first < part.end || unsure_.size + moves_.size > 0;) {
      Labelled found{};
      if (unsure_.size >= 32 || (first >= part.end && unsure_.size > 0)) {
        found = decide();
      } else if (first < part.end) {
        // Centres that overflow the L1 cache are fetched once for the block, if its warps go through them together.
        if (job_.padded_k * job_.packed_centres.steps > 2048 && first - threadIdx.x / 32 * 32 + threads <= part.end)
          __syncthreads();
        if (first + threads < part.end) scorer_.expect(first + threads);
        const unsigned row = first + half::Scorer::place_of_lane();
        const unsigned old = label_of(min(row, part.end - 1));
        const half::Scorer::Ranked ranked = scorer_.rank(min(row, part.end - 1));
        if (row < part.end && (!ranked.is_sure || (is_summing_ && ranked.nearest != old))) expect(row);
        unsure_.push(row < part.end && !ranked.is_sure, {row, ranked.limit});
        found = {row < part.end && ranked.is_sure, row, old, ranked.nearest};
        first += threads;
      }
      record(found);
      if (moves_.size >= 32 || (first >= part.end && unsure_.size == 0 && moves_.size > 0)) {
        const unsigned count = min(moves_.size, 32U);
        move_rows(job_, p_, moves_.entries + (moves_.size -= count), count);
      }
    }
  }

 private:
  struct Labelled {
    bool is_known;
    unsigned row;
    unsigned old;
    unsigned label;
  };

  /// It is k for a row that is in no cluster yet.
  [[nodiscard]] __device__ unsigned label_of(unsigned row) const {
    return is_first_ ? job_.k : job_.labels[row] - p_ * job_.k;
  }

  __device__ void expect(unsigned row) const {
    const std::size_t bytes = job_.points.d * cuda::visit(job_.points, [](const auto* x) { return sizeof *x; });
    for (std::size_t at = 0; at < bytes; at += 128)
      prefetch(static_cast<const std::byte*>(job_.points.data) + row * bytes + at);
  }

  __device__ Labelled decide() {
    Unsure own;
    const bool is_active = lane() < unsure_.pop(own);
    const unsigned old = label_of(own.row);
    double least = INFINITY;
    unsigned label = 0;
    const auto measure = [&] {
      unsigned pair = 0;
      const unsigned count = pairs_.pop(pair);
      const double distance = squared_distance(job_.points, __shfl_sync(all_lanes, own.row, pair % 32),
                                               job_.centres + (std::size_t{p_} * job_.k + pair / 32) * job_.points.d);
      for (unsigned from = 0; from < count; ++from) {
        const unsigned other = __shfl_sync(all_lanes, pair, from);
        const double found = __shfl_sync(all_lanes, distance, from);
        if (other % 32 != lane() || found > least || (found == least && other / 32 > label)) continue;
        least = found;
        label = other / 32;
      }
    };
    scorer_.list(own.row, is_active ? own.limit : -INFINITY, [&](bool is_one, unsigned owner, unsigned centre) {
      pairs_.push(is_one, centre * 32 + owner);
      if (pairs_.size >= 32) measure();
    });
    if (pairs_.size > 0) measure();
    return {is_active, own.row, old, label};
  }

  __device__ void record(const Labelled& found) {
    const bool changes = found.is_known && found.label != found.old;
    if (changes) job_.labels[found.row] = p_ * job_.k + found.label;
    moves_.push(changes && is_summing_,
                {found.row, static_cast<unsigned short>(found.old), static_cast<unsigned short>(found.label)});
  }

  const Rounds& job_;
  unsigned p_;
  bool is_first_;
  bool is_summing_;
  half::Scorer scorer_;
  Queue<Unsure> unsure_;
  Queue<unsigned> pairs_;  ///< a centre times 32, plus the lane that holds the row
  Queue<Move> moves_;
};

__device__ void pack_centre(const Rounds& job, const Lanes& team, unsigned p, unsigned j) {
  const unsigned d = columns_of(job);
  const double* centre = job.centres + (std::size_t{p} * job.k + j) * d;
  const double* offsets = job.offsets + std::size_t{p} * d;
  const double scale = job.problems[p].scale;
  if (!half::pack<true>(team, job.packed_centres, std::size_t{p} * job.padded_k + j, d,
                        [&](unsigned c) { return (centre[c] - offsets[c]) * scale; }))
    job.problems[p].is_left = 1;
}

/// For one of `blocks` whole blocks that share a problem's centres.
__device__ __forceinline__ void move_centres(const Rounds& job, unsigned p, unsigned block, unsigned blocks) {
  const Lanes team{lanes_for(job.points.d)};
  for (unsigned j = (block * threads + threadIdx.x) / team.count; j < job.k; j += blocks * threads / team.count) {
    const std::size_t own = std::size_t{p} * job.k + j;
    const auto* sums = reinterpret_cast<const std::int64_t*>(sums_of(job, p, j));
    if (job.rules.relocates && job.shape.mass(sums) == 0) job.problems[p].is_left = 1;
    const double move = job.touched[own] != 0
                            ? job.rules.move<false>(job.shape, job.bases, sums, job.centres + own * job.points.d, team)
                            : stayed;
    __syncwarp(team.mask());
    if (has_moved(move)) pack_centre(job, team, p, j);
    if (team.rank() != 0) continue;
    job.moves[own] = move;
    job.touched[own] = 0;
  }
}

/// As `mean_variance`, for a whole block, from the sums of a round. Thread 0 gets it.
__device__ __noinline__ double mean_variance(const Rounds& job, unsigned p) {
  __shared__ unsigned long long spread[max_limbs];
  const Problem& problem = job.problems[p];
  std::uint64_t* totals = sums_of(job, p, job.k);
  for (std::size_t at = threadIdx.x; at < job.shape.stride(); at += threads) {
    std::uint64_t total = 0;
    for (unsigned j = 0; j < job.k; ++j) total += sums_of(job, p, j)[at];
    totals[at] = total;
  }
  if (threadIdx.x < max_limbs) spread[threadIdx.x] = 0;
  __syncthreads();
  const auto* limbs = reinterpret_cast<const std::int64_t*>(totals);
  const double mass = job.shape.mass(limbs);
  if (mass == 0) return 0;
  double* mean = job.means + std::size_t{p} * job.points.d;
  for (unsigned c = threadIdx.x; c < job.points.d; c += threads)
    mean[c] = job.shape.mean(limbs + c, job.bases[c], mass);
  __syncthreads();
  for (unsigned row = problem.first_row + threadIdx.x; row < problem.first_row + problem.n; row += threads) {
    const double distance = squared_distance(job.points, row, mean);
    const WideSum::Digits digits(job.weights != nullptr ? job.weights[row] * distance : distance);
    for (unsigned at = 0; at < 3; ++at) add_shared(&spread[digits.place + at], digits[at]);
  }
  __syncthreads();
  if (threadIdx.x != 0) return 0;
  return variance_of(WideSum::rounded(reinterpret_cast<const std::int64_t*>(spread)), mass, job.weights != nullptr,
                     job.points.d);
}

/// For a whole block, which sees all that the problem's assignment and update wrote.
__device__ void close_step(const Rounds& job, unsigned p, const Progress& before) {
  Problem& problem = job.problems[p];
  if (before.next != Next::round || problem.is_left != 0) {
    if (threadIdx.x == 0) problem.progress.next = Next::nothing;
    return __syncthreads();
  }
  if (before.rounds == 0 && job.rules.least_movement >= 0) {
    const double variance = mean_variance(job, p);
    if (threadIdx.x == 0) problem.least_movement = job.rules.least_movement * variance;
    __syncthreads();
  }
  Rules rules = job.rules;
  rules.least_movement = problem.least_movement;
  close_round(rules, problem.progress, job.moves + std::size_t{p} * job.k, job.k);
}

/// With `closes` of 0 it makes one assignment, and otherwise up to so many whole steps.
__global__ __launch_bounds__(threads, 2) void assign_kernel(const __grid_constant__ Rounds job, int closes) {
  __shared__ WarpLists lists[warps];
  wait_for_earlier_kernels();
  const Part part = job.parts[blockIdx.x];
  const Problem& problem = job.problems[part.problem];
  for (int made = 0; made < max(closes, 1); ++made) {
    const Progress progress = problem.progress;
    if (progress.next == Next::nothing || problem.is_left != 0) return;
    Labeller(job, part.problem, progress, lists[threadIdx.x / 32]).label(part);
    if (closes == 0) return;
    __threadfence();
    __syncthreads();
    if (progress.next == Next::round) move_centres(job, part.problem, 0, 1);
    __syncthreads();
    close_step(job, part.problem, progress);
  }
}

__global__ __launch_bounds__(threads) void update_kernel(const __grid_constant__ Rounds job) {
  wait_for_earlier_kernels();
  for (unsigned p = blockIdx.y; p < job.count; p += gridDim.y) {
    const Progress progress = job.problems[p].progress;
    if (progress.next == Next::nothing) continue;
    if (progress.next == Next::round) move_centres(job, p, blockIdx.x, gridDim.x);
    if (is_last_block(&job.problems[p].blocks_done)) close_step(job, p, progress);
  }
}

/// A block for each problem. The frame puts the mean of a few rows at 0, and their farthest value near 2^7.
__global__ __launch_bounds__(threads) void frame_kernel(const __grid_constant__ Rounds job, double widest) {
  __shared__ unsigned long long reach;
  Problem& problem = job.problems[blockIdx.x];
  const unsigned d = columns_of(job);
  if (threadIdx.x == 0) reach = 0;
  __syncthreads();
  const std::size_t row = problem.first_row + std::size_t{problem.n} * lane() / 32;
  double farthest = 0;
  for (unsigned c = threadIdx.x / 32; c < d; c += warps) {
    const double value = cuda::element(job.points, row * d + c);
    const double offset = Lanes{32}.total(value) / 32;
    if (lane() == 0) job.offsets[std::size_t{blockIdx.x} * d + c] = offset;
    farthest = fmax(farthest, fabs(value - offset));
  }
  atomicMax(&reach, static_cast<unsigned long long>(bits_of(farthest)));
  __syncthreads();
  const double size = reach != 0 ? from_bits(static_cast<std::int64_t>(reach)) : widest;
  // With a greater scale, the scorer would tell apart squares that underflow in the contract's float64.
  if (threadIdx.x == 0) problem.scale = ldexp(1.0, 7 - ilogb(fmax(size, 0x1p-400)));
}

__global__ __launch_bounds__(threads) void points_kernel(const __grid_constant__ Rounds job) {
  const Part part = job.parts[blockIdx.x];
  const unsigned d = columns_of(job);
  const Lanes team{lanes_for(job.packed_points.steps * 2)};
  const double* offsets = job.offsets + std::size_t{part.problem} * d;
  const double scale = job.problems[part.problem].scale;
  cuda::visit(job.points, [&](const auto* x) {
    for (unsigned row = part.first + threadIdx.x / team.count; row < part.end; row += threads / team.count) {
      const auto* values = x + std::size_t{row} * d;
      if (!half::pack<false>(team, job.packed_points, row, d,
                             [&](unsigned c) { return (static_cast<double>(values[c]) - offsets[c]) * scale; }))
        job.problems[part.problem].is_left = 1;
      // A problem that is left still has labels that can be looked up.
      if (team.rank() == 0) job.labels[row] = part.problem * job.k;
    }
  });
}

__global__ __launch_bounds__(threads) void centres_kernel(const __grid_constant__ Rounds job) {
  const Lanes team{lanes_for(job.packed_centres.steps * 4)};
  const std::size_t own = cuda::thread_index() / team.count;
  const auto p = static_cast<unsigned>(own / job.padded_k);
  const auto j = static_cast<unsigned>(own % job.padded_k);
  if (p >= job.count) return;
  if (j == 0 && team.rank() == 0) job.problems[p].progress = {0, job.rules.resumed({}), false};
  if (j < job.k) return pack_centre(job, team, p, j);
  half::pack<true>(team, job.packed_centres, own, 0, [](unsigned /*c*/) { return 0.0; });
  if (team.rank() == 0) job.packed_centres.terms[own].norm = half::far_away;
}

__global__ void keep_kernel(const __grid_constant__ Rounds job, const std::uint8_t* marks, unsigned* labels,
                            double* centres) {
  const Part part = job.parts[blockIdx.x];
  if (marks[part.problem] == 0) return;
  for (unsigned row = part.first + threadIdx.x; row < part.end; row += threads) labels[row] = job.labels[row];
  if (part.first != job.problems[part.problem].first_row) return;
  const std::size_t size = job.k * job.points.d;
  for (std::size_t at = part.problem * size + threadIdx.x; at < (part.problem + 1) * size; at += threads)
    centres[at] = job.centres[at];
}

__global__ void own_labels_kernel(const unsigned* labels, unsigned k, const Labels to) {
  for (std::size_t i = cuda::thread_index(); i < to.n; i += cuda::thread_count()) cuda::set_label(to, i, labels[i] % k);
}

}  // namespace

void queue_points(Gpu& gpu, const Rounds& rounds, double widest) {
  frame_kernel<<<rounds.count, threads, 0, gpu.stream()>>>(rounds, widest);
  points_kernel<<<rounds.part_count, threads, 0, gpu.stream()>>>(rounds);
  cuda::check_launch("packing a batch's points");
}

void queue_centres(Gpu& gpu, const Rounds& rounds) {
  const std::size_t lanes = std::size_t{rounds.count} * rounds.padded_k * lanes_for(rounds.packed_centres.steps * 4);
  centres_kernel<<<cuda::blocks_for(lanes, threads), threads, 0, gpu.stream()>>>(rounds);
  cuda::check_launch("packing a batch's centres");
}

void queue_rounds(Gpu& gpu, const Rounds& rounds, int count) {
  if (rounds.part_count == rounds.count)
    return launch_early(gpu, assign_kernel, rounds.count, threads, 0, rounds, count);
  const unsigned blocks = cuda::blocks_for(std::size_t{rounds.k} * lanes_for(rounds.points.d), threads);
  const dim3 grid(blocks, std::min(rounds.count, 0xffffU));
  for (int made = 0; made < count; ++made) {
    launch_early(gpu, assign_kernel, rounds.part_count, threads, 0, rounds, 0);
    launch_early(gpu, update_kernel, grid, threads, 0, rounds);
  }
}

void queue_keeping(Gpu& gpu, const Rounds& rounds, const std::uint8_t* marks, unsigned* labels, double* centres) {
  keep_kernel<<<rounds.part_count, threads, 0, gpu.stream()>>>(rounds, marks, labels, centres);
  cuda::check_launch("keeping the best answers");
}

void queue_own_labels(Gpu& gpu, const Rounds& rounds, const unsigned* labels, const Labels& to) {
  own_labels_kernel<<<grid_for(gpu, to.n, threads, 8), threads, 0, gpu.stream()>>>(labels, rounds.k, to);
  cuda::check_launch("copying the labels");
}

}  // namespace kmbench::engine::gpu::stack
