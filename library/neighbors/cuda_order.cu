// Sorts the points along a space-filling curve. Where many share a key, as in a clump or beside a far outlier, all are
// sorted again: each crowd by a grid over its own box, with keys that lie within the crowd's own place in the order.
#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "library/core/cuda/launch.cuh"
#include "library/core/hilbert.hpp"
#include "library/neighbors/cuda.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned key_bits = 30;
constexpr unsigned crowd = 64;
constexpr unsigned axes = CellGrid::most_axes;
/// Each gains a few bits at least, of the 873 between 1e100 and the least gap that tells.
constexpr int most_refinements = 300;

struct Entries {
  std::uint32_t* keys;
  std::uint32_t* indices;
  unsigned n;
};

__device__ std::uint32_t key_of(const Points& points, const CellGrid& grid, std::size_t i) {
  const auto cell = [&](const auto* x) {
    return points.d == 3 ? grid.key<3>(x + i * 3) : grid.key<0>(x + i * points.d);
  };
  return hilbert_key(cuda::visit(points, cell), grid);
}

__global__ void key_kernel(Points points, const __grid_constant__ CellGrid grid, Entries entries) {
  const std::size_t i = cuda::thread_index();
  if (i >= entries.n) return;
  entries.keys[i] = key_of(points, grid, i);
  entries.indices[i] = static_cast<std::uint32_t>(i);
}

/// Notes whether some crowd holds points that a finer grid could tell apart.
__global__ void crowded_kernel(Points points, Entries sorted, int* crowded) {
  const std::size_t at = cuda::thread_index();
  bool differs = false;
  if (at + crowd < sorted.n && sorted.keys[at] == sorted.keys[at + crowd]) {
    for (unsigned c = 0; c < min(points.d, std::size_t{axes}); ++c) {
      differs |= fabs(cuda::element(points, sorted.indices[at] * points.d + c) -
                      cuda::element(points, sorted.indices[at + 1] * points.d + c)) >= least_telling_gap;
    }
  }
  if (__syncthreads_or(differs) != 0 && threadIdx.x == 0) *crowded = 1;
}

/// The entries that share a key with the one at `at`.
struct Run {
  unsigned first;
  unsigned last;

  __device__ Run(const Entries& sorted, unsigned at) : first(at), last(at) {
    const std::uint32_t key = sorted.keys[at];
    const auto same = [&](long long other) { return other >= 0 && other < sorted.n && sorted.keys[other] == key; };
    long long step = 1;
    while (same(at - step) || same(at + step)) step *= 2;
    for (step /= 2; step > 0; step /= 2) {
      if (same(first - step)) first -= step;
      if (same(last + step)) last += step;
    }
    ++last;
  }

  [[nodiscard]] __device__ bool is_crowd() const { return last - first > crowd; }
};

/// A crowd's box, as numbers that are 0 at first and only rise. No two crowds start within `crowd` of each other.
struct Corners {
  unsigned long long low[axes];
  unsigned long long high[axes];
};

__device__ unsigned long long rising(double x) { return static_cast<unsigned long long>(ordinal_of(x)) ^ (1ULL << 63); }
__device__ double from_rising(unsigned long long number) {
  return from_ordinal(static_cast<std::int64_t>(number ^ (1ULL << 63)));
}

__global__ void enclose_kernel(Points points, Entries sorted, Corners* boxes) {
  const auto at = static_cast<unsigned>(min(cuda::thread_index(), std::size_t{sorted.n - 1}));
  const Run run(sorted, at);
  if (__any_sync(all_lanes, run.is_crowd()) == 0) return;
  const unsigned before = __shfl_up_sync(all_lanes, run.first, 1);
  for (unsigned c = 0; c < min(points.d, std::size_t{axes}); ++c) {
    const double value = cuda::element(points, sorted.indices[at] * points.d + c);
    unsigned long long low = rising(-value);
    unsigned long long high = rising(value);
    for (unsigned apart = 1; apart < 32; apart *= 2) {
      const unsigned long long other_low = __shfl_down_sync(all_lanes, low, apart);
      const unsigned long long other_high = __shfl_down_sync(all_lanes, high, apart);
      if (at + apart >= run.last) continue;
      low = max(low, other_low);
      high = max(high, other_high);
    }
    if (!run.is_crowd() || (lane() > 0 && before == run.first)) continue;
    atomicMax(&boxes[run.first / crowd].low[c], low);
    atomicMax(&boxes[run.first / crowd].high[c], high);
  }
}

/// A run of m entries gets the m << spare keys that start at its own place.
__global__ void refine_kernel(Points points, Entries sorted, const Corners* boxes, unsigned spare,
                              std::uint32_t* keys) {
  const std::size_t at = cuda::thread_index();
  if (at >= sorted.n) return;
  const Run run(sorted, static_cast<unsigned>(at));
  std::uint64_t within = 0;
  if (run.is_crowd()) {
    double low[axes];
    double high[axes];
    for (unsigned c = 0; c < axes; ++c) {
      low[c] = -from_rising(boxes[run.first / crowd].low[c]);
      high[c] = from_rising(boxes[run.first / crowd].high[c]);
    }
    const CellGrid grid(low, high, points.d, key_bits);
    within =
        key_of(points, grid, sorted.indices[at]) * (std::uint64_t{run.last - run.first} << spare) >> grid.key_bits();
  }
  keys[at] = (run.first << spare) + static_cast<std::uint32_t>(within);
}

}  // namespace

cuda::Array<std::uint32_t> spatial_order(const Gpu& gpu, const Points& points, std::span<const ColumnRange> columns) {
  const auto n = static_cast<unsigned>(points.n);
  const unsigned blocks = cuda::blocks_for(n, threads);
  const cuda::Array<std::uint32_t> keys(gpu, n);
  const cuda::Array<std::uint32_t> sorted_keys(gpu, n);
  cuda::Array<std::uint32_t> indices(gpu, n);
  cuda::Array<std::uint32_t> order(gpu, n);
  key_kernel<<<blocks, threads, 0, gpu.stream()>>>(points, CellGrid::over(columns, key_bits),
                                                   {keys.get(), indices.get(), n});
  for (int refinements = 0;; ++refinements) {
    cuda::with_workspace(gpu, "sorting", [&](void* workspace, std::size_t& bytes) {
      return cub::DeviceRadixSort::SortPairs(workspace, bytes, keys.get(), sorted_keys.get(), indices.get(),
                                             order.get(), static_cast<int>(n), 0, 32, gpu.stream());
    });
    const Entries sorted{sorted_keys.get(), order.get(), n};
    auto* crowded = gpu.mailbox<int>();
    *crowded = 0;
    crowded_kernel<<<blocks, threads, 0, gpu.stream()>>>(points, sorted, crowded);
    cuda::check_launch("ordering the points");
    gpu.synchronize();
    if (*crowded == 0 || refinements == most_refinements) return order;

    cuda::Array<Corners> boxes(gpu, n / crowd + 1);
    boxes.zero();
    enclose_kernel<<<blocks, threads, 0, gpu.stream()>>>(points, sorted, boxes.get());
    refine_kernel<<<blocks, threads, 0, gpu.stream()>>>(points, sorted, boxes.get(), 32 - std::bit_width(n),
                                                        keys.get());
    std::swap(indices, order);
  }
}

}  // namespace kmbench::engine::gpu
