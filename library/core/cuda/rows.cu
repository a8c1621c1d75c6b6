// Plain passes over a table's rows: copying them, and checking them.
#include "library/core/cuda/device_points.hpp"
#include "library/core/cuda/launch.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;

/// The sizes are in words.
template <class Word>
__global__ void copy_rows_kernel(const Word* from, std::size_t stride, const std::size_t* rows, std::size_t row_size,
                                 std::size_t size, Word* to) {
  for (std::size_t at = cuda::thread_index(); at < size; at += cuda::thread_count()) {
    const std::size_t row = at / row_size;
    to[at] = from[(rows != nullptr ? rows[row] : row) * stride + at % row_size];
  }
}

template <class Real>
__global__ void widen_kernel(Points from, Real* __restrict__ to) {
  cuda::visit(from, [&](const auto* __restrict__ x) {
#pragma unroll 4
    for (std::size_t at = cuda::thread_index(); at < from.n * from.d; at += cuda::thread_count())
      to[at] = static_cast<Real>(x[at]);
  });
}

__global__ void compare_kernel(const std::uint16_t* one, const std::uint16_t* other, std::size_t size, int* differ) {
  bool found = false;
#pragma unroll 4
  for (std::size_t at = cuda::thread_index(); at < size; at += cuda::thread_count()) found |= one[at] != other[at];
  if (__syncthreads_or(found) != 0 && threadIdx.x == 0) *differ = 1;
}

__global__ void rule_kernel(Points points, ValueRule rule, unsigned long long* first) {
  for (std::size_t at = cuda::thread_index(); at < points.n * points.d; at += cuda::thread_count()) {
    if (obeys(cuda::element(points, at), rule)) continue;
    atomicMin(first, static_cast<unsigned long long>(at / points.d));
    return;
  }
}

}  // namespace

void copy_rows(const Gpu& gpu, const MatrixView& from, const std::size_t* rows, std::size_t count, std::byte* to) {
  const auto copy = [&]<class Word>(Word* words) {
    const std::size_t row_size = from.row_bytes() / sizeof(Word);
    copy_rows_kernel<<<grid_for(gpu, count * row_size, threads, 8), threads, 0, gpu.stream()>>>(
        static_cast<const Word*>(from.data), from.stride_bytes() / sizeof(Word), rows, row_size, count * row_size,
        words);
  };
  // A view need not be aligned.
  if ((reinterpret_cast<std::uintptr_t>(from.data) | from.stride_bytes() | from.row_bytes()) % sizeof(uint4) == 0) {
    copy(reinterpret_cast<uint4*>(to));
  } else {
    copy(to);
  }
  cuda::check_launch("copying rows");
}

void widen_rows(const Gpu& gpu, const Points& from, void* to, Element type) {
  const auto widen = [&](auto* values) {
    widen_kernel<<<grid_for(gpu, from.n * from.d, threads, 8), threads, 0, gpu.stream()>>>(from, values);
  };
  type == Element::float32 ? widen(static_cast<float*>(to)) : widen(static_cast<double*>(to));
  cuda::check_launch("widening the points");
}

void queue_comparison(const Gpu& gpu, const void* one, const void* other, std::size_t bytes, int* differ) {
  compare_kernel<<<grid_for(gpu, bytes / 2, threads, 8), threads, 0, gpu.stream()>>>(
      static_cast<const std::uint16_t*>(one), static_cast<const std::uint16_t*>(other), bytes / 2, differ);
  cuda::check_launch("comparing two arrays");
}

std::size_t first_row_breaking(Gpu& gpu, const Points& points, ValueRule rule) {
  unsigned long long first = points.n;
  const cuda::Array<unsigned long long> found(gpu, std::span<const unsigned long long>(&first, 1));
  rule_kernel<<<grid_for(gpu, points.n * points.d, threads, 8), threads, 0, gpu.stream()>>>(points, rule, found.get());
  cuda::check_launch("checking the points");
  gpu.download({{&first, found.get(), sizeof first}});
  return first;
}

}  // namespace kmbench::engine::gpu
