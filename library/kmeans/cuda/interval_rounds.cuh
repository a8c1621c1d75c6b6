// The rounds of the 1-D strategies, over any line that can total an interval: all of them in one block, with a group
// of lanes for each centre. Then one pass labels the points.
#pragma once

#include "library/core/cuda/launch.cuh"
#include "library/kmeans/cuda/strategies.hpp"
#include "library/kmeans/intervals.hpp"

namespace kmbench::engine::gpu {

struct IntervalOutcome {
  int iterations;
  bool converged;
  bool labelled;  ///< false if a round's clusters might not have been intervals, or one was to be relocated
  bool settled;   ///< by the tolerance
};

struct IntervalRules {
  int made;  ///< the rounds before this kernel's
  int limit;
  bool integer_centroids;
  bool relocates;
  double least_movement;

  IntervalRules(const Job& job, const KMeansAnswer& answer)
      : made(answer.iterations),
        limit(job.round_limit()),
        integer_centroids(job.integer_centroids),
        relocates(job.empty == EmptyClusters::relocate),
        least_movement(job.least_movement) {}
};

/// The final intervals, in order.
struct Intervals {
  double starts[max_interval_centres];
  std::uint32_t labels[max_interval_centres];
};

/// Means keep their order, so after the first round this seldom has anything to do.
__device__ inline void sort_centres(RankedCentre* sorted, unsigned k) {
  const unsigned t = threadIdx.x;
  if (__syncthreads_or(t > 0 && t < k && sorted[t] < sorted[t - 1]) == 0) return;
  const RankedCentre own = sorted[min(t, k - 1)];
  unsigned rank = 0;
  for (unsigned j = 0; j < k; ++j) rank += sorted[j] < own ? 1 : 0;
  __syncthreads();
  if (t < k) sorted[rank] = own;
  __syncthreads();
}

/// For the whole block. The one thread that `owns` a centre has its total.
__device__ inline void finish_round(const IntervalRules& rules, bool owns, RankedCentre& centre, IntervalTotal total,
                                    unsigned k, IntervalOutcome& state) {
  __shared__ double moves[max_interval_centres];
  if (rules.relocates && __syncthreads_or(owns && total.count == 0) != 0) {
    state.labelled = false;
    return;
  }
  bool moved = false;
  if (owns) {
    const double old = centre.value;
    moved = move_to_mean(centre.value, total.sum, total.count, rules.integer_centroids);
    moves[centre.index] = (centre.value - old) * (centre.value - old);
  }
  state.converged = __syncthreads_or(moved) == 0;
  ++state.iterations;
  if (rules.least_movement < 0) return;
  double movement = 0;
  for (unsigned j = 0; j < k && threadIdx.x == 0; ++j) movement += moves[j];
  state.settled = __syncthreads_or(threadIdx.x == 0 && movement <= rules.least_movement) != 0;
}

/// Whole warps call `line.between`, with the same interval in each group of `lanes`.
template <class Line>
__global__ void __launch_bounds__(max_interval_centres)
    interval_rounds_kernel(const __grid_constant__ Line line, unsigned lanes, double* centres, unsigned k, double gap,
                           const IntervalRules rules, Intervals* intervals, IntervalOutcome* outcome) {
  __shared__ RankedCentre sorted[max_interval_centres];
  __shared__ double starts[max_interval_centres + 1];
  const unsigned t = threadIdx.x;
  const unsigned group = min(t / lanes, k - 1);
  if (t < k) sorted[t] = {centres[t], t};
  if (t == 0) starts[k] = HUGE_VAL;
  __syncthreads();

  IntervalOutcome state{rules.made, false, true, false};
  while (!state.converged && state.labelled) {
    sort_centres(sorted, k);
    if (t < k) starts[t] = interval_start(sorted, k, t, gap);
    state.labelled = __syncthreads_or(t < k && isnan(starts[t])) == 0;
    if (!state.labelled || state.settled || state.iterations == rules.limit) break;
    finish_round(rules, t == group * lanes, sorted[group], line.between(starts[group], starts[group + 1]), k, state);
  }
  if (t < k) {
    centres[sorted[t].index] = sorted[t].value;
    intervals->starts[t] = starts[t];
    intervals->labels[t] = sorted[t].index;
  }
  if (t == 0) *outcome = state;
}

inline constexpr unsigned label_threads = 256;

/// Bytes look their labels up in a table; other values search the intervals.
template <class T, class Label>
__global__ void label_kernel(const T* __restrict__ x, std::size_t n, const Intervals* intervals, unsigned k,
                             Label* __restrict__ labels) {
  constexpr unsigned count = 16 / sizeof(T);
  __shared__ Intervals own;
  __shared__ Label table[label_threads];
  for (unsigned j = threadIdx.x; j < k; j += label_threads) {
    own.starts[j] = intervals->starts[j];
    own.labels[j] = intervals->labels[j];
  }
  __syncthreads();
  const auto search = [&](double value) { return static_cast<Label>(own.labels[interval_of(value, own.starts, k)]); };
  if constexpr (sizeof(T) == 1) {
    table[threadIdx.x] = search(threadIdx.x);
    __syncthreads();
  }
  const auto label_of = [&](T value) {
    if constexpr (sizeof(T) == 1) {
      return table[value];
    } else {
      return search(value);
    }
  };
#pragma unroll 2
  for (std::size_t i = cuda::thread_index(); i < n / count; i += cuda::thread_count()) {
    const auto values = reinterpret_cast<const Pack<T, count>*>(x)[i];
    Pack<Label, count> found;
    for (unsigned v = 0; v < count; ++v) found.at[v] = label_of(values.at[v]);
    reinterpret_cast<Pack<Label, count>*>(labels)[i] = found;
  }
  // The grid's last threads have the least to do, so they take the values that fill no whole load.
  if (const std::size_t back = cuda::thread_count() - cuda::thread_index(); back <= n % count)
    labels[n - back] = label_of(x[n - back]);
}

/// Returns whether the points were labelled.
inline bool await_outcome(const IntervalOutcome* outcome, const Job& job, KMeansAnswer& answer) {
  cuda::check_launch("the 1-D rounds");
  gpu_of(job).synchronize();
  answer.iterations = outcome->iterations;
  answer.converged = outcome->converged;
  if (outcome->settled) job.settled_after = answer.iterations;
  const bool labelled = outcome->labelled;
  job.report(answer.iterations);
  return labelled;
}

/// Returns false if it had to stop early.
template <class Line, class T>
bool run_interval_rounds(const Line& line, unsigned lanes, const T* x, const Job& job, KMeansAnswer& answer) {
  Gpu& gpu = gpu_of(job);
  const auto k = static_cast<unsigned>(job.k());
  const std::size_t n = job.points.n;
  const cuda::Array<Intervals> intervals(gpu, 1);
  auto* outcome = gpu.mailbox<IntervalOutcome>();
  interval_rounds_kernel<<<1, 32 * cuda::blocks_for(k * lanes, 32), 0, gpu.stream()>>>(
      line, lanes, answer.centres.data(), k, least_gap(job.columns.front(), job.start), IntervalRules(job, answer),
      intervals.get(), outcome);
  const unsigned grid = grid_for(gpu, n * sizeof(T), 16 * label_threads, 8);
  if (answer.labels.width == 1) {
    label_kernel<<<grid, label_threads, 0, gpu.stream()>>>(x, n, intervals.get(), k,
                                                           static_cast<std::uint8_t*>(answer.labels.data));
  } else {
    label_kernel<<<grid, label_threads, 0, gpu.stream()>>>(x, n, intervals.get(), k,
                                                           static_cast<std::uint16_t*>(answer.labels.data));
  }
  return await_outcome(outcome, job, answer);
}

}  // namespace kmbench::engine::gpu
