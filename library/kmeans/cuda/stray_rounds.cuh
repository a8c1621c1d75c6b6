// The rounds of `sorted` where some points may be strays, as strays.hpp defines them: all of them in one block, with a
// thread for each centre.
#pragma once

#include "library/kmeans/cuda/interval_rounds.cuh"
#include "library/kmeans/strays.hpp"

namespace kmbench::engine::gpu {

/// One thread compares a value in doubt with every centre. Beyond `most`, the general strategy takes over.
struct Strays {
  static constexpr unsigned most = 64;

  unsigned count;
  Stray list[most];
};

/// The line has a sorted `run`, and the `format`, `base` and `anchors` of its sums.
template <class Line>
__global__ void __launch_bounds__(max_interval_centres, 1)
    stray_rounds_kernel(const __grid_constant__ Line line, double* centres, unsigned k, const IntervalRules rules,
                        Intervals* intervals, Strays* last_strays, IntervalOutcome* outcome) {
  __shared__ RankedCentre sorted[max_interval_centres];
  __shared__ double starts[max_interval_centres + 1];
  __shared__ Strays strays;
  const unsigned t = threadIdx.x;
  const CutLine cut{sorted, starts, k};
  const auto take = [list = &strays](const Stray& stray) {
    const unsigned place = atomicAdd(&list->count, 1U);
    if (place < Strays::most) list->list[place] = stray;
    return place < Strays::most;
  };
  if (t < k) sorted[t] = {centres[t], t};
  if (t == 0) starts[k] = HUGE_VAL;
  __syncthreads();

  IntervalOutcome state{rules.made, false, true, false};
  while (!state.converged && state.labelled) {
    sort_centres(sorted, k);
    if (t < k) starts[t] = interval_start(sorted, k, t, underflow_gap);
    if (t == 0) strays.count = 0;
    state.labelled = __syncthreads_or(t < k && isnan(starts[t])) == 0;
    if (!state.labelled) break;
    bool listed = true;
    for (unsigned rank = t; rank <= k && listed; rank += blockDim.x) listed = cut.find_strays(line.run, rank, take);
    state.labelled = __syncthreads_and(listed) != 0;
    if (!state.labelled || state.settled || state.iterations == rules.limit) break;
    IntervalTotal total{};
    if (t < k) {
      std::int64_t limbs[max_limbs];
      for (int limb = 0; limb < line.format.count; ++limb) limbs[limb] = 0;
      std::size_t count = add_strays(strays.list, strays.count, t, line.anchors, line.format.count, limbs);
      count += line.run.add_between(starts[t], starts[t + 1], line.anchors, line.format.count, limbs);
      total = {count, round_limbs(limbs, 1, line.format, line.base)};
    }
    finish_round(rules, t < k, sorted[min(t, k - 1)], total, k, state);
  }
  if (t < k) {
    centres[sorted[t].index] = sorted[t].value;
    intervals->starts[t] = starts[t];
    intervals->labels[t] = sorted[t].index;
  }
  if (t == 0) {
    last_strays->count = state.labelled ? strays.count : 0;
    for (unsigned s = 0; state.labelled && s < strays.count; ++s) last_strays->list[s] = strays.list[s];
    *outcome = state;
  }
}

template <class T, class Label>
__global__ void label_strays_kernel(const T* __restrict__ x, std::size_t n, const Intervals* intervals,
                                    const Strays* strays, Label* __restrict__ labels) {
  const unsigned count = strays->count;
  if (count == 0) return;
  for (std::size_t i = cuda::thread_index(); i < n; i += cuda::thread_count()) {
    const double value = x[i];
    for (unsigned s = 0; s < count; ++s) {
      if (value == strays->list[s].value) labels[i] = static_cast<Label>(intervals->labels[strays->list[s].nearest]);
    }
  }
}

/// Goes on from the centres and the round count in the answer. Returns false if it had to stop early.
template <class Line, class T>
bool run_stray_rounds(const Line& line, const T* x, const Job& job, KMeansAnswer& answer) {
  Gpu& gpu = gpu_of(job);
  const auto k = static_cast<unsigned>(job.k());
  const std::size_t n = job.points.n;
  const cuda::Array<Intervals> intervals(gpu, 1);
  const cuda::Array<Strays> strays(gpu, 1);
  auto* outcome = gpu.mailbox<IntervalOutcome>();
  stray_rounds_kernel<<<1, 32 * cuda::blocks_for(k, 32), 0, gpu.stream()>>>(
      line, answer.centres.data(), k, IntervalRules(job, answer), intervals.get(), strays.get(), outcome);
  const auto label = [&](auto* labels) {
    const unsigned grid = grid_for(gpu, n * sizeof(T), 16 * label_threads, 8);
    label_kernel<<<grid, label_threads, 0, gpu.stream()>>>(x, n, intervals.get(), k, labels);
    label_strays_kernel<<<grid, label_threads, 0, gpu.stream()>>>(x, n, intervals.get(), strays.get(), labels);
  };
  if (answer.labels.width == 1) {
    label(static_cast<std::uint8_t*>(answer.labels.data));
  } else {
    label(static_cast<std::uint16_t*>(answer.labels.data));
  }
  return await_outcome(outcome, job, answer);
}

}  // namespace kmbench::engine::gpu
