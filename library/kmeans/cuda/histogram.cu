// `histogram`, for one column whose values lie on a grid of up to 65,536 steps. One pass counts each value. Clusters
// are intervals, so a round reads each cluster's sum from the running totals of the counts, and visits no point.
// intervals.cuh runs the rounds and labels the points.
//
// It hands over if two centres nearly coincide, since the clusters may then not be intervals.
#include <cub/block/block_scan.cuh>

#include "library/core/native_types.hpp"
#include "library/kmeans/cuda/intervals.cuh"

namespace kmbench::engine::gpu {
namespace {

using Prefix = HistogramLine::Prefix;

constexpr unsigned threads = 512;
constexpr unsigned max_shared_bins = 4096;

/// A block counts in shared memory where the bins fit there, and straight into `counts` otherwise. Bytes leave room for
/// a copy for each lane, so that no two lanes meet in a bank.
template <bool Shared, class T>
__global__ void count_kernel(const T* __restrict__ x, std::size_t n, ValueGrid grid, unsigned* counts) {
  constexpr unsigned count = 16 / sizeof(T);
  constexpr unsigned copies = sizeof(T) == 1 ? 32 : 1;
  __shared__ unsigned own[!Shared ? 1 : sizeof(T) == 1 ? 256 * copies : max_shared_bins];
  const auto add = [&](T value) {
    const unsigned bin = std::is_integral_v<T> ? static_cast<unsigned>(value) : grid.bin(value);
    atomicAdd(Shared ? &own[bin * copies + threadIdx.x % copies] : &counts[bin], 1U);
  };
  if constexpr (Shared) {
    for (unsigned at = threadIdx.x; at < grid.bins * copies; at += threads) own[at] = 0;
    __syncthreads();
  }
#pragma unroll 2
  for (std::size_t i = cuda::thread_index(); i < n / count; i += cuda::thread_count()) {
    const auto values = reinterpret_cast<const Pack<T, count>*>(x)[i];
    for (const T value : values.at) add(value);
  }
  if (cuda::thread_index() < n % count) add(x[n - 1 - cuda::thread_index()]);
  if constexpr (Shared) {
    __syncthreads();
    for (unsigned bin = threadIdx.x; bin < grid.bins; bin += threads) {
      unsigned total = 0;
      for (unsigned copy = 0; copy < copies; ++copy) total += own[bin * copies + (bin + copy) % copies];
      if (total != 0) atomicAdd(&counts[bin], total);
    }
  }
}

struct AddTotals {
  __device__ Prefix operator()(const Prefix& a, const Prefix& b) const {
    return {a.count + b.count, a.moment + b.moment};
  }
};

/// A thread for each bin. There are so few that each block adds up all earlier bins itself, and waits for no other.
__global__ void prefix_kernel(const unsigned* __restrict__ counts, unsigned bins, Prefix* below) {
  using Scan = cub::BlockScan<Prefix, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage storage;
  const auto totals_of = [&](unsigned bin) { return Prefix{counts[bin], std::uint64_t{counts[bin]} * bin}; };

  Prefix share{0, 0};
#pragma unroll 8
  for (unsigned bin = threadIdx.x; bin < blockIdx.x * threads; bin += threads)
    share = AddTotals{}(share, totals_of(bin));
  Prefix earlier{0, 0};
  Scan(storage).InclusiveScan(share, share, AddTotals{}, earlier);
  __syncthreads();

  const unsigned bin = blockIdx.x * threads + threadIdx.x;
  Prefix own = bin < bins ? totals_of(bin) : Prefix{0, 0};
  Scan(storage).ExclusiveScan(own, own, earlier, AddTotals{});
  if (bin <= bins) below[bin] = own;
}

}  // namespace

std::unique_ptr<Assigner> histogram_assigner(const Job& job) {
  const std::optional<ValueGrid> found = ValueGrid::of(job.columns.front());
  if (!found) return nullptr;
  const ValueGrid& grid = *found;
  const Gpu& gpu = gpu_of(job);
  cuda::Arrays arrays(gpu);
  auto* below = arrays.add<Prefix>(grid.bins + 1);
  return visit_native(job.points, [&]<class T>(const T* x) -> std::unique_ptr<Assigner> {
    if (job.layout != nullptr) {
      auto* counts = arrays.add<unsigned>(grid.bins, true);
      const auto count = grid.bins <= max_shared_bins ? count_kernel<true, T> : count_kernel<false, T>;
      count<<<grid_for(gpu, job.points.bytes(), 16 * threads, 4), threads, 0, gpu.stream()>>>(x, job.points.n, grid,
                                                                                              counts);
      prefix_kernel<<<cuda::blocks_for(grid.bins + 1, threads), threads, 0, gpu.stream()>>>(counts, grid.bins, below);
    }
    return std::make_unique<IntervalAssigner<HistogramLine, T>>(job, HistogramLine{grid, below}, 1, std::move(arrays));
  });
}

}  // namespace kmbench::engine::gpu
