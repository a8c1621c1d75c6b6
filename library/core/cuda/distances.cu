// Passes whose float64 sums must have the host's bits: distances and lengths.
#include "library/core/cuda/device_points.hpp"
#include "library/core/cuda/interleaved.cuh"
#include "library/core/unit_length.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 128;

/// For a whole warp, with a row from `first` on in each lane: the sum of term(row, column), in column order. Wide rows
/// are read side by side, and turned in shared memory.
template <class Term>
__device__ double sum_in_order(std::size_t first, std::size_t n, unsigned d, const Term& term) {
  __shared__ double tiles[threads / 32][32][33];
  double sum = 0;
  if (d <= 8) {
    for (unsigned c = 0; c < d && first + lane() < n; ++c) sum += term(first + lane(), c);
    return sum;
  }
  auto& tile = tiles[threadIdx.x / 32];
  for (unsigned c = lane(); c - lane() < d; c += 32) {
#pragma unroll 8
    for (unsigned r = 0; r < 32; ++r) {
      const double value = term(min(first + r, n - 1), min(c, d - 1));
      tile[r][lane()] = c < d ? value : 0;
    }
    __syncwarp();
    for (unsigned at = 0; at < 32; ++at) sum += tile[lane()][at];
    __syncwarp();
  }
  return sum;
}

template <class T>
__global__ __launch_bounds__(threads) void in_order_kernel(const T* __restrict__ x, unsigned d, const double* centres,
                                                           const Labels labels, double* distances) {
  const std::size_t own = cuda::thread_index();
  if (own - lane() >= labels.n) return;
  const double sum = sum_in_order(own - lane(), labels.n, d, [&](std::size_t row, unsigned c) {
    const double difference = x[row * d + c] - centres[std::size_t{cuda::get_label(labels, row)} * d + c];
    return difference * difference;
  });
  if (own < labels.n) distances[own] = sum;
}

template <class T>
__global__ __launch_bounds__(threads) void interleaved_kernel(const T* __restrict__ x, unsigned d,
                                                              const double* centres, const Labels labels,
                                                              double* distances) {
  const unsigned lanes = lanes_for(d);
  const std::size_t own = cuda::thread_index() >> lowest_bit(lanes);
  const std::size_t row = min(own, labels.n - 1);
  const double sum =
      interleaved_distance(x + row * d, centres + std::size_t{cuda::get_label(labels, row)} * d, d, lanes);
  if (own == row && (lane() & (lanes - 1)) == 0) distances[row] = sum;
}

template <class T, class Real>
__global__ __launch_bounds__(threads) void unit_kernel(const T* __restrict__ x, std::size_t n, unsigned d,
                                                       Real* __restrict__ to, unsigned long long* first_of_zeros) {
  __shared__ Length lengths[threads];
  const std::size_t first = cuda::thread_index() - lane();
  if (first >= n) return;
  const double squares = sum_in_order(first, n, d, [&](std::size_t row, unsigned c) {
    const auto value = static_cast<double>(x[row * d + c]);
    return value * value;
  });
  const auto rows = static_cast<unsigned>(min(n - first, std::size_t{32}));
  if (lane() < rows) {
    lengths[threadIdx.x] = length_of(
        [&](double scale) { return scale == 1 ? squares : squared_length(x + (first + lane()) * d, d, scale); });
    if (lengths[threadIdx.x].root == 0) atomicMin(first_of_zeros, static_cast<unsigned long long>(first + lane()));
  }
  __syncwarp();
#pragma unroll 4
  for (unsigned at = lane(); at < rows * d; at += 32)
    to[first * d + at] = static_cast<Real>(lengths[threadIdx.x - lane() + at / d].divide(x[first * d + at]));
}

}  // namespace

void queue_distances(const Gpu& gpu, const Points& points, const double* centres, const Labels& labels, bool in_order,
                     double* distances) {
  const auto d = static_cast<unsigned>(points.d);
  points.visit([&]<class T>(const T* x) {
    const unsigned blocks = cuda::blocks_for(points.n * (in_order ? 1 : lanes_for(d)), threads);
    (in_order ? in_order_kernel<T> : interleaved_kernel<T>)<<<blocks, threads, 0, gpu.stream()>>>(x, d, centres, labels,
                                                                                                  distances);
  });
  cuda::check_launch("measuring distances");
}

std::size_t scale_rows(Gpu& gpu, const Points& points, void* to) {
  unsigned long long first = points.n;
  const cuda::Array<unsigned long long> found(gpu, std::span<const unsigned long long>(&first, 1));
  points.visit([&]<class T>(const T* x) {
    using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
    unit_kernel<<<cuda::blocks_for(points.n, threads), threads, 0, gpu.stream()>>>(
        x, points.n, static_cast<unsigned>(points.d), static_cast<Real*>(to), found.get());
  });
  cuda::check_launch("scaling the rows");
  gpu.download({{&first, found.get(), sizeof first}});
  return first;
}

}  // namespace kmbench::engine::gpu
