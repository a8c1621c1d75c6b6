// The optimal clusters of one column, with a block for each problem of a stack.
//
// The host's method (partition.cpp) is one long chain. Here a table holds the best gain of each prefix in j runs, where
// a run gains the square of its sum over its weight. The best start of the last run rises with the prefix and with j,
// so a layer is filled at ever finer strides, each entry searching only between its neighbours' starts.
//
// The two methods round differently. So a partition is taken only if each of its cuts wins by more than both can err,
// and then it is the host's too. A problem with a closer tie is left to the host.
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>

#include "library/core/cuda/warp.cuh"
#include "library/kmeans/partition.hpp"
#include "library/kmeans/stack/kernels.hpp"

namespace kmbench::engine::gpu::stack {
namespace {

constexpr unsigned threads = 512;

/// Each problem's values in rising order, and their rows.
struct Sorted {
  const float* values;
  const unsigned* rows;
};

/// Of the distinct values before a place, as whole numbers, so that differences are exact.
struct alignas(16) Prefix {
  long long weight;
  long long sum;

  __device__ Prefix operator+(const Prefix& other) const { return {weight + other.weight, sum + other.sum}; }
};

/// One block's arrays, each with `room` entries for a layer.
struct Tables {
  Prefix* prefixes;
  double* values;
  double* weights;
  double* gains;           ///< for 1 to k runs
  unsigned short* starts;  ///< of the last run, in two layers that take turns
  unsigned room;

  static std::size_t bytes(std::size_t room, std::size_t k) { return room * (sizeof(Prefix) + 8 * (k + 2) + 4); }

  [[nodiscard]] __device__ Tables of_block(std::size_t k) const {
    const std::size_t at = std::size_t{blockIdx.x} * room;
    return {prefixes + at, values + at, weights + at, gains + at * k, starts + 2 * at, room};
  }
};

struct Choice {
  double gain;
  double runner_up;
  unsigned start;

  __device__ Choice operator+(const Choice& other) const {
    return {fmax(gain, other.gain), fmax(fmax(runner_up, other.runner_up), fmin(gain, other.gain)),
            other.gain > gain ? other.start : start};
  }
};

/// For a whole block.
class Line {
 public:
  union Shared {
    cub::BlockScan<unsigned, threads>::TempStorage counts;
    cub::BlockScan<Prefix, threads, cub::BLOCK_SCAN_WARP_SCANS>::TempStorage prefixes;
    cub::BlockReduce<Choice, threads>::TempStorage choices;
    cub::BlockReduce<double, threads>::TempStorage totals;
    Choice choice;
    double total;
  };

  __device__ Line(const Stack& stack, const Tables& tables, Shared& shared)
      : stack_(stack), own_(tables), shared_(shared) {}

  /// Returns false if the problem is for the host.
  __device__ bool solve(const Problem& problem, const Sorted& sorted, double* centres) {
    merge_equal_values(sorted, problem.first_row, problem.first_row + problem.n);
    if (size_ <= stack_.k) return false;
    const double squares = add_prefixes();
    for (unsigned end = threadIdx.x; end <= size_; end += threads) {
      layer(1)[end] = gain(own_.prefixes[0], own_.prefixes[end]);
      starts(1)[end] = 0;
    }
    __syncthreads();
    for (unsigned runs = 2; runs < stack_.k; ++runs) fill_layer(runs);

    // Thread j keeps run j.
    unsigned first = 0;
    unsigned last = size_;
    double margin = 0;
    for (unsigned runs = stack_.k, end = size_; runs > 1; --runs) {
      const Choice best = choose_start(runs, end);
      // The prefixes are rounded to whole units, each layer rounds the gains, and the host rounds the loss.
      if (margin == 0) margin = 8.0 * size_ + 0x1p-48 * (stack_.k * squares + size_ * fabs(squares - best.gain));
      if (best.gain - best.runner_up <= margin || best.start < runs - 1) return false;
      end = best.start;
      if (threadIdx.x == runs - 1) first = end;
      if (threadIdx.x == runs - 2) last = end;
    }
    if (threadIdx.x < stack_.k)
      centres[threadIdx.x] = mean_of_run(own_.values + first, own_.weights + first, last - first);
    return true;
  }

 private:
  [[nodiscard]] __device__ double* layer(unsigned runs) const { return own_.gains + std::size_t{runs - 1} * own_.room; }
  [[nodiscard]] __device__ unsigned short* starts(unsigned runs) const { return own_.starts + runs % 2 * own_.room; }

  __device__ static double gain(const Prefix& start, const Prefix& end) {
    const auto sum = static_cast<double>(end.sum - start.sum);
    const double weight = fmax(static_cast<double>(end.weight - start.weight), 1.0);
    // Two Newton steps leave a few roundings. A division has a branch, which would keep searches from overlapping.
    double inverse = 0;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(weight));
    for (int step = 0; step < 2; ++step) inverse = fma(fma(-weight, inverse, 1.0), inverse, inverse);
    return sum * sum * inverse;
  }

  template <class Operation>
  __device__ double reduce(double own, const Operation& operation) {
    __syncthreads();
    own = cub::BlockReduce<double, threads>(shared_.totals).Reduce(own, operation);
    __syncthreads();
    if (threadIdx.x == 0) shared_.total = own;
    __syncthreads();
    return shared_.total;
  }

  /// The exact weight of the equal values from a place on.
  __device__ double weight_from(const Sorted& sorted, unsigned first, unsigned end) const {
    unsigned last = first + 1;
    while (last < end && sorted.values[last] == sorted.values[first]) ++last;
    if (stack_.weights == nullptr) return last - first;
    if (last == first + 1) return stack_.weights[sorted.rows[first]] * weight_scale;
    const SumShape& shape = stack_.shape;
    std::int64_t limbs[max_limbs];
    for (int limb = 0; limb < shape.mass_format.count; ++limb) limbs[limb] = 0;
    for (unsigned i = first; i < last; ++i) {
      shape.cut_weight(stack_.weights[sorted.rows[i]], stack_.anchors,
                       [&](std::size_t at, std::uint64_t limb) { limbs[at - shape.mass_at()] += limb; });
    }
    return round_limbs(limbs, 1, shape.mass_format, shape.mass_base);
  }

  __device__ void merge_equal_values(const Sorted& sorted, unsigned begin, unsigned end) {
    for (unsigned first = begin; first < end; first += threads) {
      const unsigned i = first + threadIdx.x;
      const bool leads = i < end && (i == begin || sorted.values[i] != sorted.values[i - 1]);
      const double weight = leads ? weight_from(sorted, i, end) : 0;
      unsigned before = 0;
      unsigned more = 0;
      __syncthreads();
      cub::BlockScan<unsigned, threads>(shared_.counts).ExclusiveSum(weight > 0 ? 1U : 0U, before, more);
      if (weight > 0) {
        own_.values[size_ + before] = sorted.values[i] + 0.0;
        own_.weights[size_ + before] = weight;
      }
      size_ += more;
    }
    __syncthreads();
  }

  /// The values are shifted and scaled to within 1 of 0. Returns their weighted sum of squares.
  __device__ double add_prefixes() {
    double heaviest = 0;
    for (unsigned i = threadIdx.x; i < size_; i += threads) heaviest = fmax(heaviest, own_.weights[i]);
    heaviest = reduce(heaviest, [](double a, double b) { return fmax(a, b); });
    const double middle = own_.values[size_ / 2];
    const double reach = fmax(middle - own_.values[0], own_.values[size_ - 1] - middle);
    const double units = ldexp(1.0, 30 + __clz(static_cast<int>(size_)));
    Prefix total{};
    double squares = 0;
    for (unsigned first = 0; first <= size_; first += threads) {
      const unsigned i = first + threadIdx.x;
      const double weight = i < size_ ? rint(own_.weights[i] / heaviest * units) : 0;
      const double value = i < size_ ? (own_.values[i] - middle) / reach : 0;
      squares += weight * value * value;
      Prefix before;
      Prefix more;
      __syncthreads();
      cub::BlockScan<Prefix, threads, cub::BLOCK_SCAN_WARP_SCANS>(shared_.prefixes)
          .ExclusiveScan(Prefix{llrint(weight), llrint(weight * value)}, before, total, std::plus(), more);
      if (i <= size_) own_.prefixes[i] = before;
      total = total + more;
    }
    return reduce(squares, std::plus());
  }

  /// Fills an entry, from the starts between `first` and `last`.
  __device__ void search(const Lanes& team, unsigned runs, unsigned end, unsigned first, unsigned last) const {
    const double* before = layer(runs - 1);
    const Prefix whole = own_.prefixes[end];
    double best = -1;
    unsigned start = 0;
#pragma unroll 4
    for (unsigned s = first + team.rank(); s <= last; s += team.count) {
      const double through = before[s] + gain(own_.prefixes[s], whole);
      if (through > best) start = s;
      best = fmax(best, through);
    }
    for (unsigned apart = team.count / 2; apart > 0; apart /= 2) {
      const double other = __shfl_xor_sync(team.mask(), best, apart);
      const unsigned other_start = __shfl_xor_sync(team.mask(), start, apart);
      if (other > best) start = other_start;
      best = fmax(best, other);
    }
    if (team.rank() != 0) return;
    layer(runs)[end] = best;
    starts(runs)[end] = static_cast<unsigned short>(start);
  }

  /// The strides count back from the whole line, since the starts leap most among its last few values.
  __device__ void fill_layer(unsigned runs) {
    const unsigned short* found = starts(runs);
    if (threadIdx.x == 0) layer(runs)[0] = 0;
    const unsigned top = 1U << (max(28 - __clz(static_cast<int>(size_ - 1)), 0) & ~1);
    for (unsigned stride = top; stride > 0; stride /= 4) {
      const Lanes team{stride == top ? 32 : min(max(stride / 2, 1U), 32U)};
      // Below the top stride, every fourth entry is known.
      const auto back_of = [&](unsigned at) { return stride * (stride == top ? at : at + at / 3 + 1); };
      for (unsigned at = threadIdx.x / team.count; back_of(at - lane() / team.count) < size_;
           at += threads / team.count) {
        const bool is_entry = back_of(at) < size_;
        const unsigned end = is_entry ? size_ - back_of(at) : 1;
        unsigned first = starts(runs - 1)[end];
        unsigned last = end - 1;
        if (is_entry && stride < top) {
          const unsigned right = size_ - (back_of(at) & ~(4 * stride - 1));
          last = min(last, unsigned{found[right]});
          if (right > 4 * stride) first = max(first, unsigned{found[right - 4 * stride]});
        }
        first = min(first, last);
        const bool is_long = is_entry && team.count < 32 && last - first > 16 * team.count;
        if (is_entry && !is_long) search(team, runs, end, first, last);
        for (unsigned open = __ballot_sync(all_lanes, is_long && team.rank() == 0); open != 0; open &= open - 1) {
          const auto own = [=](unsigned value) { return __shfl_sync(all_lanes, value, lowest_bit(open)); };
          search({32}, runs, own(end), own(first), own(last));
        }
      }
      __syncthreads();
    }
  }

  /// Of the last of so many runs, among all the places.
  __device__ Choice choose_start(unsigned runs, unsigned end) {
    Choice own{-1, -1, 0};
    for (unsigned s = threadIdx.x; s < end; s += threads)
      own = own + Choice{layer(runs - 1)[s] + gain(own_.prefixes[s], own_.prefixes[end]), -1, s};
    __syncthreads();
    own = cub::BlockReduce<Choice, threads>(shared_.choices).Reduce(own, std::plus());
    __syncthreads();
    if (threadIdx.x == 0) shared_.choice = own;
    __syncthreads();
    return shared_.choice;
  }

  const Stack& stack_;
  Tables own_;
  Shared& shared_;
  unsigned size_ = 0;  ///< how many distinct values have some weight
};

__global__ void keys_kernel(const __grid_constant__ Stack stack, float* keys, unsigned* rows, unsigned* bounds) {
  const std::size_t i = cuda::thread_index();
  if (i <= stack.count)
    bounds[i] = i < stack.count ? stack.problems[i].first_row : static_cast<unsigned>(stack.points.n);
  if (i >= stack.points.n) return;
  keys[i] = static_cast<float>(cuda::element(stack.points, i));
  rows[i] = static_cast<unsigned>(i);
}

__global__ __launch_bounds__(threads, 2) void optimum_kernel(const __grid_constant__ Stack stack, const Sorted sorted,
                                                             const Tables tables) {
  __shared__ Line::Shared shared;
  for (unsigned p = blockIdx.x; p < stack.count; p += gridDim.x) {
    Problem& problem = stack.problems[p];
    if (problem.is_left != 0) continue;
    if (!Line(stack, tables.of_block(stack.k), shared).solve(problem, sorted, stack.centres + std::size_t{p} * stack.k))
      problem.is_left = 1;
  }
}

}  // namespace

void queue_optimal_start(Gpu& gpu, const Stack& stack, std::size_t most_rows) {
  cuda::Arrays arrays(gpu);
  const std::size_t n = stack.points.n;
  cub::DoubleBuffer<float> keys(arrays.add<float>(n), arrays.add<float>(n));
  cub::DoubleBuffer<unsigned> rows(arrays.add<unsigned>(n), arrays.add<unsigned>(n));
  auto* bounds = arrays.add<unsigned>(stack.count + 1);
  keys_kernel<<<cuda::blocks_for(n + 1, threads), threads, 0, gpu.stream()>>>(stack, keys.Current(), rows.Current(),
                                                                              bounds);
  cuda::with_workspace(gpu, "sorting", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceSegmentedRadixSort::SortPairs(workspace, bytes, keys, rows, static_cast<int>(n),
                                                    static_cast<int>(stack.count), bounds, bounds + 1, 0, 32,
                                                    gpu.stream());
  });
  const std::size_t room = most_rows + 1;
  const auto blocks = static_cast<unsigned>(
      std::min<std::size_t>(grid_for(gpu, stack.count, 1, 2), most_optimum_bytes / Tables::bytes(room, stack.k)));
  const std::size_t all = blocks * room;
  const Tables tables{arrays.add<Prefix>(all),
                      arrays.add<double>(all),
                      arrays.add<double>(all),
                      arrays.add<double>(all * stack.k),
                      arrays.add<unsigned short>(2 * all),
                      static_cast<unsigned>(room)};
  optimum_kernel<<<blocks, threads, 0, gpu.stream()>>>(stack, {keys.Current(), rows.Current()}, tables);
  cuda::check_launch("finding the optimal clusters");
}

}  // namespace kmbench::engine::gpu::stack
