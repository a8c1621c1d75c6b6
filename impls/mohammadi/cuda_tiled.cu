// `cuda-tiled`: Mohammadi's GPU program. A block copies 320 points at a time into shared memory, and each of its
// threads compares its own point with them there.
#include "impls/mohammadi/cuda_solver.cuh"

namespace kmbench::mohammadi {
namespace {

constexpr std::size_t shared_bytes = std::size_t{48} << 10;

template <std::size_t Columns, class T>
__global__ void tiled_kernel(const T* __restrict__ x, std::uint32_t n, std::size_t d, std::uint32_t* neighbours,
                             double* distances) {
  extern __shared__ double memory[];
  T* shared_points = reinterpret_cast<T*>(memory);
  // Threads past the last point still help to copy, and meet the others at each barrier.
  const auto i = static_cast<std::uint32_t>(cuda::thread_index());
  Search<Columns, T> search{x + min(i, n - 1) * d, i, d};
  for (std::uint32_t first = 0; first < n; first += block_threads) {
    const std::uint32_t count = min(block_threads, n - first);
    for (std::size_t c = 0; c < d && threadIdx.x < count; ++c)
      shared_points[threadIdx.x * d + c] = x[(first + threadIdx.x) * d + c];
    __syncthreads();
    search.visit(shared_points, first, count);
    __syncthreads();
  }
  if (i < n) search.report(neighbours, distances);
}

void launch(const Points& points, std::uint32_t* neighbours, double* distances) {
  with_columns(points, [&](const auto* x, auto columns) {
    tiled_kernel<decltype(columns)::value>
        <<<cuda::blocks_for(points.n, block_threads), block_threads, block_threads * points.d * sizeof(*x)>>>(
            x, static_cast<std::uint32_t>(points.n), points.d, neighbours, distances);
  });
}

Needs needs(const Shape& shape) {
  if (block_threads * shape.d * size_of(shape.type) > shared_bytes)
    return {"a tile of 320 points must fit 48 KiB of shared memory"};
  return search_needs(shape);
}

const Registration registration({
    .name = "cuda-tiled",
    .source = "Mohammadi",
    .summary = "a thread per point, with tiles of 320 staged through shared memory",
    .device = cuda::device,
    .precision = Precision::float32,
    .promise = Verdict::close,
    .needs = needs,
    .make = nearest_solver<CudaSearch<launch>>,
});

}  // namespace
}  // namespace kmbench::mohammadi
