// `sorted`, for one column of any values. The points are sorted once, and their exact running sum is kept at every
// 16th. Clusters are intervals, so a round finds each cluster's sum by searching for its two ends. intervals.cuh runs
// the rounds and labels the points.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "library/core/cuda/warp.cuh"
#include "library/kmeans/cuda/intervals.cuh"

namespace kmbench::engine::gpu {
namespace {

/// A search waits on one load after another, so a group of lanes probes at once and takes fewer steps.
template <class T>
struct SortedLine {
  static constexpr int most_limbs = max_limbs;

  SortedRun<T> run;
  unsigned lanes;  ///< in a group: a power of two, up to a warp
  LimbFormat format;
  double anchors[max_limbs];

  __device__ void sum_between(double from, double to, LimbFormat, int, std::int64_t* limbs) const {
    constexpr unsigned stride = SortedRun<T>::stride;
    const auto [first, last] = counts_below(from, to);
    const unsigned own = lane() & (lanes - 1);
    for (int limb = 0; limb < format.count; ++limb) {
      const std::uint64_t* sums = run.sums + limb * run.row;
      limbs[limb] = own == 0 ? static_cast<std::int64_t>(sums[last / stride] - sums[first / stride]) : 0;
    }
    for (unsigned back = own + 1; back <= max(first % stride, last % stride); back += lanes) {
      double before = back <= first % stride ? run.values[first - back] : 0;
      double within = back <= last % stride ? run.values[last - back] : 0;
      for (int limb = format.count - 1; limb >= 0; --limb)
        limbs[limb] += take_limb(within, anchors[limb]) - take_limb(before, anchors[limb]);
    }
    for (int limb = 0; limb < format.count; ++limb) {
      std::int64_t sum = limbs[limb];
      for (unsigned apart = 1; apart < lanes; apart *= 2) sum += __shfl_xor_sync(all_lanes, sum, apart);
      limbs[limb] = sum;
    }
    limbs[format.count] = last - first;
  }

 private:
  /// Each count lies less than `size` above what has been found so far.
  __device__ uint2 counts_below(double from, double to) const {
    const unsigned own = lane() & (lanes - 1);
    const auto n = static_cast<unsigned>(run.n);
    uint2 found{0, 0};
    for (unsigned size = n + 1; size > 1;) {
      size = (size + lanes) / (lanes + 1);
      const unsigned low = found.x + (own + 1) * size - 1;
      const unsigned high = found.y + (own + 1) * size - 1;
      const double at_low = run.values[min(low, n - 1)];
      const double at_high = run.values[min(high, n - 1)];
      found.x += size * count_in_group(low < n && at_low < from, lanes);
      found.y += size * count_in_group(high < n && at_high < to, lanes);
    }
    return found;
  }
};

/// The sum of the values from each checkpoint to the next. A scan then turns them into sums of all earlier values.
template <class T>
__global__ void stretch_sums_kernel(const __grid_constant__ SortedLine<T> line, std::uint64_t* sums) {
  const SortedRun<T>& run = line.run;
  const std::size_t at = cuda::thread_index();
  if (at >= run.row) return;
  std::int64_t limbs[max_limbs];
  for (int limb = 0; limb < line.format.count; ++limb) limbs[limb] = 0;
  const std::size_t first = at * run.stride;
  run.add_values(first, min(run.n, first + run.stride), 1, line.anchors, line.format.count, limbs);
  for (int limb = 0; limb < line.format.count; ++limb) sums[limb * run.row + at] = limbs[limb];
}

template <class T>
std::unique_ptr<Assigner> sort_line(const Job& job) {
  const Gpu& gpu = gpu_of(job);
  const std::size_t n = job.points.n;
  const SumLayout layout = job.layout != nullptr ? *job.layout : SumLayout(job.columns, n);
  cuda::Arrays arrays(gpu);
  T* values = arrays.add<T>(n);
  cuda::with_workspace(gpu, "sorting", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(workspace, bytes, static_cast<const T*>(job.points.data), values,
                                          static_cast<int>(n), 0, 8 * sizeof(T), gpu.stream());
  });

  const std::size_t row = SortedRun<T>::checkpoints(n);
  const std::size_t size = row * layout.anchors.size();
  auto* sums = arrays.add<std::uint64_t>(size);
  const auto lanes = static_cast<unsigned>(std::bit_floor(std::min<std::size_t>(max_interval_centres / job.k, 32)));
  SortedLine<T> line{{values, n, sums, row}, lanes, layout.format};
  std::ranges::copy(layout.anchors, line.anchors);
  stretch_sums_kernel<<<cuda::blocks_for(row, 256), 256, 0, gpu.stream()>>>(line, sums);
  // One scan runs through all the limbs' rows, since only differences within a row are used.
  cuda::with_workspace(gpu, "summing", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(workspace, bytes, sums, sums, size, gpu.stream());
  });
  return std::make_unique<IntervalAssigner<SortedLine<T>, T>>(job, line, lanes, std::move(arrays));
}

}  // namespace

std::unique_ptr<Assigner> sorted_assigner(const Job& job) {
  if (!suits_sorting(job)) return nullptr;
  return job.points.type == Element::float32 ? sort_line<float>(job) : sort_line<double>(job);
}

}  // namespace kmbench::engine::gpu
