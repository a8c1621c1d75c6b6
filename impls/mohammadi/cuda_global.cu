// `cuda-global`: the program that Mohammadi argues against, in which every thread reads all points from global memory.
#include "impls/mohammadi/cuda_solver.cuh"

namespace kmbench::mohammadi {
namespace {

template <std::size_t Columns, class T>
__global__ void global_kernel(const T* x, std::uint32_t n, std::size_t d, std::uint32_t* neighbours,
                              double* distances) {
  const auto i = static_cast<std::uint32_t>(cuda::thread_index());
  if (i >= n) return;
  Search<Columns, T> search{x + i * d, i, d};
  search.visit(x, 0, n);
  search.report(neighbours, distances);
}

void launch(const Points& points, std::uint32_t* neighbours, double* distances) {
  with_columns(points, [&](const auto* x, auto columns) {
    global_kernel<decltype(columns)::value><<<cuda::blocks_for(points.n, block_threads), block_threads>>>(
        x, static_cast<std::uint32_t>(points.n), points.d, neighbours, distances);
  });
}

const Registration registration({
    .name = "cuda-global",
    .source = "Mohammadi",
    .summary = "a thread per point, reading the others from global memory",
    .device = cuda::device,
    .precision = Precision::float32,
    .promise = Verdict::close,
    .needs = search_needs,
    .make = nearest_solver<CudaSearch<launch>>,
});

}  // namespace
}  // namespace kmbench::mohammadi
