// The rounds of the 1-D strategies, over any line that can total an interval: all of them in one block, with a group
// of lanes for each centre. Then one pass labels the points.
#pragma once

#include "library/kmeans/cuda/rules.cuh"
#include "library/kmeans/cuda/strategies.hpp"
#include "library/kmeans/outliers.hpp"

namespace kmbench::engine::gpu {

/// One thread compares a value in doubt with every centre. Beyond `most`, the general strategy takes over.
struct Outliers {
  static constexpr unsigned most = 64;
  unsigned count;
  Outlier list[most];
};

/// The last intervals, in order.
struct Intervals {
  double starts[max_interval_centres];
  std::uint32_t labels[max_interval_centres];
  Outliers outliers;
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

/// For the whole block: finds where the intervals start, and if they may not be the clusters and the line is sorted,
/// the outliers. Returns false if that does not settle every point.
template <class Line>
__device__ bool cut_line(const Line& line, const RankedCentre* sorted, unsigned k, double gap, double* starts,
                         Outliers& outliers) {
  const unsigned t = threadIdx.x;
  const auto cut = [&](double least) {
    if (t < k) starts[t] = interval_start(sorted, k, t, least);
    return __syncthreads_or(t < k && isnan(starts[t])) == 0;
  };
  if (t == 0) outliers.count = 0;
  if (cut(gap)) return true;
  if constexpr (std::is_same_v<Line, HistogramLine>) {
    return false;
  } else {
    if (!cut(underflow_gap)) return false;
    const auto take = [&](const Outlier& outlier) {
      const unsigned place = atomicAdd(&outliers.count, 1U);
      if (place < Outliers::most) outliers.list[place] = outlier;
      return place < Outliers::most;
    };
    bool listed = true;
    for (unsigned rank = t; rank <= k && listed; rank += blockDim.x)
      listed = CutLine{sorted, starts, k}.find_outliers(line.run, rank, take);
    return __syncthreads_and(listed) != 0;
  }
}

/// Whole warps call `line.sum_between`, with the same interval in each group of `lanes`.
template <class Line>
__global__ void __launch_bounds__(max_interval_centres)
    interval_rounds_kernel(const __grid_constant__ Line line, unsigned lanes, unsigned k, double gap, const int base,
                           const __grid_constant__ FusedRounds rounds, Intervals* intervals) {
  __shared__ RankedCentre sorted[max_interval_centres];
  __shared__ double starts[max_interval_centres + 1];
  __shared__ double moves[max_interval_centres];
  __shared__ Outliers outliers;
  __shared__ Shared<Progress> progress;
  const RoundState& state = rounds.state;
  const unsigned t = threadIdx.x;
  const unsigned group = min(t / lanes, k - 1);
  const bool owns = t == group * lanes;
  if (t < k) sorted[t] = {state.centres[t], t};
  if (t == 0) starts[k] = HUGE_VAL;
  if (!rounds.begin(progress.value)) return;

  Next next = progress.value.next;
  for (int made = 0; next != Next::nothing; ++made) {
    sort_centres(sorted, k);
    const bool is_cut = cut_line(line, sorted, k, gap, starts, outliers);
    if (!is_cut || next == Next::last_labels) {
      next = is_cut ? Next::nothing : Next::hand_over;
      break;
    }
    const SumShape shape{1, state.shape.format};
    std::int64_t sums[Line::most_limbs + 1];
    line.sum_between(starts[group], starts[group + 1], shape.format, base, sums);
    add_outliers(outliers.list, outliers.count, group, state.anchors, shape.format.count, sums);
    if (rounds.is_left_open(made, sums[shape.mass_at()] == 0)) {
      for (unsigned at = 0; owns && at < shape.stride(); ++at)
        state.sums[sorted[group].index * shape.stride() + at] = sums[at];
      break;
    }
    if (owns) moves[sorted[group].index] = rounds.rules.move<true>(shape, &base, sums, &sorted[group].value, Alone());
    __syncthreads();
    close_round(rounds.rules, progress.value, moves, k);
    next = progress.value.next;
  }

  if (t < k) {
    state.centres[sorted[t].index] = sorted[t].value;
    intervals->starts[t] = starts[t];
    intervals->labels[t] = sorted[t].index;
  }
  const unsigned listed = next == Next::hand_over ? 0 : outliers.count;
  for (unsigned at = t; at < listed; at += blockDim.x) intervals->outliers.list[at] = outliers.list[at];
  if (t != 0) return;
  intervals->outliers.count = listed;
  *state.progress = {progress.value.rounds, next, progress.value.converged};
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
  const unsigned outliers = std::is_integral_v<T> ? 0 : intervals->outliers.count;
  const auto search = [&](double value) {
    std::size_t rank = interval_of(value, own.starts, k);
#pragma unroll 1
    for (unsigned at = 0; at != outliers; ++at) {
      if (value == intervals->outliers.list[at].value) rank = intervals->outliers.list[at].nearest;
    }
    return static_cast<Label>(own.labels[rank]);
  };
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

template <class Line, class T>
class IntervalAssigner final : public Assigner {
 public:
  /// The arrays are those that the line reads.
  IntervalAssigner(const Job& job, const Line& line, unsigned lanes, cuda::Arrays arrays)
      : job_(job),
        line_(line),
        lanes_(lanes),
        gap_(least_gap(job.columns.front(), job.host_centres())),
        arrays_(std::move(arrays)),
        intervals_(arrays_.add<Intervals>(1)) {}

  void assign(const Step& step) override {
    const auto k = static_cast<unsigned>(job_.k);
    interval_rounds_kernel<<<1, 32 * cuda::blocks_for(k * lanes_, 32), 0, gpu_of(job_).stream()>>>(
        line_, lanes_, k, gap_, job_.layout != nullptr ? job_.layout->bases.front() : 0, {job_.rules, step, job_.state},
        intervals_);
    cuda::check_launch("the 1-D rounds");
  }

  void write_labels() override {
    const Gpu& gpu = gpu_of(job_);
    const auto label = [&](auto* labels) {
      label_kernel<<<grid_for(gpu, job_.points.bytes(), 16 * label_threads, 8), label_threads, 0, gpu.stream()>>>(
          static_cast<const T*>(job_.points.data), job_.points.n, intervals_, static_cast<unsigned>(job_.k), labels);
    };
    job_.labels.width == 1 ? label(static_cast<std::uint8_t*>(job_.labels.data))
                           : label(static_cast<std::uint16_t*>(job_.labels.data));
    cuda::check_launch("the 1-D labels");
  }

  [[nodiscard]] Traits traits() const override { return {1, 2e-5, /*fuses=*/true}; }

 private:
  const Job& job_;
  Line line_;
  unsigned lanes_;
  double gap_;
  cuda::Arrays arrays_;
  Intervals* intervals_;
};

}  // namespace kmbench::engine::gpu
