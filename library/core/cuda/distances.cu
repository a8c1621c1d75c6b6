// Passes whose float64 sums must have the host's bits: distances, lengths and the inertia.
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
    lengths[threadIdx.x] = length_of(x + (first + lane()) * d, d, squares);
    if (lengths[threadIdx.x].root == 0) atomicMin(first_of_zeros, static_cast<unsigned long long>(first + lane()));
  }
  __syncwarp();
#pragma unroll 4
  for (unsigned at = lane(); at < rows * d; at += 32)
    to[first * d + at] = static_cast<Real>(lengths[threadIdx.x - lane() + at / d].divide(x[first * d + at]));
}

constexpr unsigned inertia_threads = 256;
constexpr unsigned inertia_stage = 8 * (inertia_threads - 32);

/// A block for each block of rows. Its first thread adds one stage's squares in the host's order, while the other
/// warps work out the next stage's.
template <class T>
__global__ __launch_bounds__(inertia_threads) void inertia_kernel(const T* __restrict__ x, unsigned d,
                                                                  const double* weights, const double* centres,
                                                                  const Labels labels, double* partial) {
  __shared__ double squares[2][inertia_stage];
  const std::size_t first = blockIdx.x * std::size_t{inertia_block};
  const unsigned size = static_cast<unsigned>(min(labels.n - first, std::size_t{inertia_block})) * d;
  double sum = 0;
  for (unsigned done = 0, stage = 0; done < size + inertia_stage; done += inertia_stage, stage ^= 1) {
    if (threadIdx.x >= 32) {
#pragma unroll 4
      for (unsigned at = threadIdx.x - 32; at < inertia_stage; at += inertia_threads - 32) {
        const unsigned place = min(done + at, size - 1);
        const std::size_t row = first + place / d;
        const double difference =
            x[first * d + place] - centres[std::size_t{cuda::get_label(labels, row)} * d + place % d];
        squares[stage][at] = done + at < size ? (weights != nullptr ? weights[row] : 1) * (difference * difference) : 0;
      }
    } else if (threadIdx.x == 0 && done > 0) {
#pragma unroll 32
      for (unsigned at = 0; at < inertia_stage; ++at) sum += squares[stage ^ 1][at];
    }
    __syncthreads();
  }
  if (threadIdx.x == 0) partial[blockIdx.x] = sum;
}

}  // namespace

void queue_distances(const Gpu& gpu, const Points& points, const double* centres, const Labels& labels, bool in_order,
                     double* distances) {
  const auto d = static_cast<unsigned>(points.d);
  points.visit_any([&]<class T>(const T* x) {
    const unsigned blocks = cuda::blocks_for(points.n * (in_order ? 1 : lanes_for(d)), threads);
    (in_order ? in_order_kernel<T> : interleaved_kernel<T>)<<<blocks, threads, 0, gpu.stream()>>>(x, d, centres, labels,
                                                                                                  distances);
  });
  cuda::check_launch("measuring distances");
}

std::size_t scale_rows(Gpu& gpu, const Points& points, void* to) {
  unsigned long long first = points.n;
  const cuda::Array<unsigned long long> found(gpu, std::span<const unsigned long long>(&first, 1));
  points.visit_any([&]<class T>(const T* x) {
    using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
    unit_kernel<<<cuda::blocks_for(points.n, threads), threads, 0, gpu.stream()>>>(
        x, points.n, static_cast<unsigned>(points.d), static_cast<Real*>(to), found.get());
  });
  cuda::check_launch("scaling the rows");
  gpu.download({{&first, found.get(), sizeof first}});
  return first;
}

std::vector<double> inertia_of_blocks(Gpu& gpu, const Points& points, const double* weights, const double* centres,
                                      const Labels& labels) {
  const unsigned blocks = cuda::blocks_for(points.n, inertia_block);
  const cuda::Array<double> partial(gpu, blocks);
  points.visit_any([&](const auto* x) {
    inertia_kernel<<<blocks, inertia_threads, 0, gpu.stream()>>>(x, static_cast<unsigned>(points.d), weights, centres,
                                                                 labels, partial.get());
  });
  cuda::check_launch("the inertia");
  std::vector<double> sums(blocks);
  gpu.download({{sums.data(), partial.get(), partial.bytes()}});
  return sums;
}

}  // namespace kmbench::engine::gpu
