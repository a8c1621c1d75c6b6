// 1-D, any values: sort once, then each round is two binary searches for each centre.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "impls/tuned/cuda/interval_rounds.cuh"

namespace kmbench::tuned::gpu {
namespace {

template <class T>
struct SortedLine {
  SortedRun<T> run;
  const double* anchors;
  LimbFormat format;
  int base;

  __device__ IntervalTotal between(double from, double to) const {
    std::int64_t limbs[max_limbs];
    for (int limb = 0; limb < format.count; ++limb) limbs[limb] = 0;
    const std::size_t count = run.add_between(from, to, anchors, format.count, limbs);
    return {count, round_limbs(limbs, 1, format, base)};
  }
};

/// The sum of the values from each checkpoint to the next. A scan then turns them into sums of all earlier values.
template <class T>
__global__ void stretch_sums_kernel(SortedLine<T> line, std::uint64_t* sums) {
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
bool cluster(const T* x, const KMeansJob& job, const Resident& data, const ColumnRange& range, KMeansAnswer& answer) {
  const std::size_t n = data.points.n;
  const SumLayout layout({&range, 1}, n);
  const cuda::Buffer<double> anchors(std::span<const double>{layout.anchors});
  const cuda::Buffer<T> values(n);
  cuda::with_workspace("sorting", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(workspace, bytes, x, values.get(), static_cast<int>(n));
  });

  const std::size_t row = SortedRun<T>::checkpoints(n);
  const cuda::Buffer<std::uint64_t> sums(row * layout.anchors.size());
  const SortedLine<T> line{{values.get(), n, sums.get(), row}, anchors.get(), layout.format, layout.bases.front()};
  stretch_sums_kernel<<<cuda::blocks_for(row, 256), 256>>>(line, sums.get());
  // One scan runs through all the limbs' rows, since only differences within a row are used.
  cuda::with_workspace("summing", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(workspace, bytes, sums.get(), sums.get(), sums.size());
  });
  return run_interval_rounds(line, x, job, data, range, answer);
}

}  // namespace

bool cluster_sorted(const KMeansJob& job, const Resident& data, const ColumnRange& range, KMeansAnswer& answer) {
  // Whole-number types always have a grid.
  const void* x = data.points.data;
  if (data.points.type == Element::float32) return cluster(static_cast<const float*>(x), job, data, range, answer);
  return cluster(static_cast<const double*>(x), job, data, range, answer);
}

}  // namespace kmbench::tuned::gpu
