// Each column's least and greatest value and its finest bit, in one pass.
#include "library/core/cuda/device_points.hpp"
#include "library/core/cuda/launch.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;

/// The worth of the lowest set bit; infinity for zero.
__device__ float finest_bit(float x) {
  const unsigned bits = __float_as_uint(fabsf(x));
  if (bits == 0) return INFINITY;
  return fabsf(x) - ((bits << 9) == 0 ? 0.0F : __uint_as_float(bits & (bits - 1)));
}

__device__ double finest_bit(double x) {
  const auto bits = static_cast<std::uint64_t>(bits_of(fabs(x)));
  if (bits == 0) return INFINITY;
  return fabs(x) - ((bits << 12) == 0 ? 0.0 : from_bits(static_cast<std::int64_t>(bits & (bits - 1))));
}

/// Merges the ranges of the threads that are a multiple of `width` apart, into the first `width` threads.
__device__ ColumnRange merge_rows(ColumnRange own, unsigned width) {
  __shared__ double3 ranges[threads];
  const unsigned row = threadIdx.x / width;
  for (unsigned rows = threads / width; rows > 1; rows = (rows + 1) / 2) {
    ranges[threadIdx.x] = {own.min, own.max, own.finest};
    __syncthreads();
    if (row < rows / 2) {
      const double3 other = ranges[threadIdx.x + (rows + 1) / 2 * width];
      own.merge({other.x, other.y, other.z});
    }
    __syncthreads();
  }
  return own;
}

/// A block reads `width` runs of `Run` columns, in as many whole rows as it has threads for. So each thread stays in
/// its own columns.
template <unsigned Run, class T>
__global__ void scan_kernel(const T* __restrict__ x, std::size_t n, unsigned d, unsigned width, ColumnRange* partial) {
  const unsigned rows = threads / width;
  const unsigned column = (blockIdx.y * width + threadIdx.x % width) * Run;
  using Real = std::conditional_t<is_half_v<T>, float, T>;
  Real low[Run];
  Real high[Run];
  Real finest[Run];
  for (unsigned c = 0; c < Run; ++c) high[c] = -(low[c] = finest[c] = INFINITY);
  if (threadIdx.x < rows * width && column < d) {
    const std::size_t step = std::size_t{gridDim.x} * rows * d;
    const std::size_t first = (std::size_t{blockIdx.x} * rows + threadIdx.x / width) * d + column;
#pragma unroll 4
    for (std::size_t at = first; at < n * d; at += step) {
      const auto values = *reinterpret_cast<const Pack<T, Run>*>(x + at);
      for (unsigned c = 0; c < Run; ++c) {
        const Real value = values.at[c];
        low[c] = fmin(low[c], value);
        high[c] = fmax(high[c], isnan(value) ? Real{INFINITY} : value);
        finest[c] = fmin(finest[c], finest_bit(value));
      }
    }
  }
#pragma unroll
  for (unsigned c = 0; c < Run; ++c) {
    const ColumnRange range = merge_rows({low[c], high[c], finest[c]}, width);
    if (threadIdx.x < width && column < d) partial[std::size_t{column + c} * gridDim.x + blockIdx.x] = range;
  }
}

/// A block for each column.
__global__ void merge_kernel(const ColumnRange* partial, unsigned parts, ColumnRange* columns) {
  ColumnRange own;
  for (unsigned part = threadIdx.x; part < parts; part += threads) {
    own.merge(partial[std::size_t{blockIdx.x} * parts + part]);
  }
  own = merge_rows(own, 1);
  if (threadIdx.x == 0) columns[blockIdx.x] = own;
}

template <class T>
std::vector<ColumnRange> scan(Gpu& gpu, const T* x, std::size_t n, unsigned d) {
  static_assert(sizeof(ColumnRange) * cuda::max_columns <= cuda::mailbox_bytes);
  const unsigned run = d % 4 == 0 && reinterpret_cast<std::uintptr_t>(x) % 16 == 0 ? 4 : 1;
  const unsigned width = d / run <= 64 ? d / run : 32;
  const unsigned strips = cuda::blocks_for(d / run, width);
  const dim3 grid(cuda::blocks_for(grid_for(gpu, n * d, 4 * run * threads, run == 4 ? 5 : 8), strips), strips);
  const cuda::Array<ColumnRange> partial(gpu, std::size_t{grid.x} * d);
  (run == 4 ? scan_kernel<4, T> : scan_kernel<1, T>)<<<grid, threads, 0, gpu.stream()>>>(x, n, d, width, partial.get());
  ColumnRange* columns = gpu.mailbox<ColumnRange>();
  merge_kernel<<<d, threads, 0, gpu.stream()>>>(partial.get(), grid.x, columns);
  cuda::check_launch("scanning the columns");
  gpu.synchronize();
  return {columns, columns + d};
}

template <std::integral T>
std::vector<ColumnRange> scan(Gpu& /*gpu*/, const T* /*x*/, std::size_t /*n*/, unsigned d) {
  return std::vector<ColumnRange>(d, range_of_type<T>());
}

}  // namespace

std::vector<ColumnRange> scan_columns(Gpu& gpu, const Points& points) {
  return points.visit([&](const auto* x) { return scan(gpu, x, points.n, static_cast<unsigned>(points.d)); });
}

}  // namespace kmbench::engine::gpu
