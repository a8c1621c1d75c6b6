// Plain passes over a table's rows: copying them, checking them, and measuring them against their centres.
#include <numeric>

#include "library/core/cuda/device_points.hpp"
#include "library/core/cuda/launch.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;

/// By bytes, since a view need not be aligned.
__global__ void copy_rows_kernel(const std::byte* from, std::size_t stride, const std::size_t* rows,
                                 std::size_t row_bytes, std::size_t bytes, std::byte* to) {
  for (std::size_t at = cuda::thread_index(); at < bytes; at += cuda::thread_count()) {
    const std::size_t row = at / row_bytes;
    to[at] = from[(rows != nullptr ? rows[row] : row) * stride + at % row_bytes];
  }
}

__global__ void widen_kernel(Points from, float* __restrict__ to) {
  cuda::visit(from, [&](const auto* __restrict__ x) {
#pragma unroll 4
    for (std::size_t at = cuda::thread_index(); at < from.n * from.d; at += cuda::thread_count())
      to[at] = static_cast<float>(x[at]);
  });
}

__global__ void rule_kernel(Points points, ValueRule rule, unsigned long long* first) {
  for (std::size_t at = cuda::thread_index(); at < points.n * points.d; at += cuda::thread_count()) {
    if (obeys(cuda::element(points, at), rule)) continue;
    atomicMin(first, static_cast<unsigned long long>(at / points.d));
    return;
  }
}

/// A warp for each block of rows. Its lanes square 32 differences at once, and then add them in the host's order.
__global__ void inertia_kernel(Points points, const double* centres, Labels labels, double* partial) {
  const std::size_t d = points.d;
  const std::size_t end = min(points.n, (blockIdx.x + 1) * std::size_t{inertia_block}) * d;
  double sum = 0;
  for (std::size_t first = blockIdx.x * std::size_t{inertia_block} * d; first < end; first += 32) {
    const std::size_t at = first + lane();
    const double difference =
        at < end ? cuda::element(points, at) - centres[cuda::get_label(labels, at / d) * d + at % d] : 0;
    for (int from = 0; from < 32; ++from) sum += __shfl_sync(all_lanes, difference * difference, from);
  }
  if (lane() == 0) partial[blockIdx.x] = sum;
}

}  // namespace

void copy_rows(const Gpu& gpu, const MatrixView& from, const std::size_t* rows, std::size_t count, std::byte* to) {
  const std::size_t bytes = count * from.row_bytes();
  copy_rows_kernel<<<grid_for(gpu, bytes, threads, 8), threads, 0, gpu.stream()>>>(
      static_cast<const std::byte*>(from.data), from.stride_bytes(), rows, from.row_bytes(), bytes, to);
  cuda::check_launch("copying rows");
}

void widen_rows(const Gpu& gpu, const Points& from, float* to) {
  widen_kernel<<<grid_for(gpu, from.n * from.d, threads, 8), threads, 0, gpu.stream()>>>(from, to);
  cuda::check_launch("widening the points");
}

std::size_t first_row_breaking(Gpu& gpu, const Points& points, ValueRule rule) {
  unsigned long long first = points.n;
  const cuda::Array<unsigned long long> found(gpu, std::span<const unsigned long long>(&first, 1));
  rule_kernel<<<grid_for(gpu, points.n * points.d, threads, 8), threads, 0, gpu.stream()>>>(points, rule, found.get());
  cuda::check_launch("checking the points");
  gpu.download({{&first, found.get(), sizeof first}});
  return first;
}

double inertia(Gpu& gpu, const Points& points, const double* centres, const Labels& labels) {
  const unsigned blocks = cuda::blocks_for(points.n, inertia_block);
  const cuda::Array<double> partial(gpu, blocks);
  inertia_kernel<<<blocks, 32, 0, gpu.stream()>>>(points, centres, labels, partial.get());
  cuda::check_launch("the inertia");
  std::vector<double> sums(blocks);
  gpu.download({{sums.data(), partial.get(), partial.bytes()}});
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace kmbench::engine::gpu
