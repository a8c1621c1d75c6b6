// What is added up over a fit's rows on the GPU: the clusters' sizes, the variance and the inertia.
//
// The inertia of a block of rows is one chain of float64 additions, which would take one thread 7 ms for 384 columns.
// But the terms are not negative, and until the sum reaches the next power of two, each addition rounds to the same
// unit. A term then adds a whole number of units that does not depend on the sum, unless it lies halfway. In that case
// the sum goes to the even neighbour, so all that matters of it is whether it is odd. Warps therefore total stretches
// of the chain in units, side by side, for an even and an odd start. Only where the sum doubles are terms added one by
// one.
#include "library/core/contract.hpp"
#include "library/core/cuda/warp.cuh"
#include "library/kmeans/cuda/passes.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 512;
constexpr unsigned warps = threads / 32;
constexpr unsigned most_shared_counts = 8192;

__global__ void convert_kernel(const Labels from, const Labels to) {
#pragma unroll 4
  for (std::size_t i = cuda::thread_index(); i < from.n; i += cuda::thread_count())
    cuda::set_label(to, i, cuda::get_label(from, i));
}

__global__ __launch_bounds__(threads) void sizes_kernel(const Labels labels, const double* weights, unsigned k,
                                                        unsigned long long* counts) {
  __shared__ unsigned own[most_shared_counts];
  const unsigned shared = k <= most_shared_counts ? k : 0;
  for (unsigned j = threadIdx.x; j < shared; j += threads) own[j] = 0;
  __syncthreads();
#pragma unroll 4
  for (std::size_t i = cuda::thread_index(); i < labels.n; i += cuda::thread_count()) {
    const unsigned j = cuda::get_label(labels, i);
    if (weights != nullptr && weights[i] == 0) continue;
    if (shared > 0) {
      atomicAdd(&own[j], 1);
    } else {
      atomicAdd(&counts[j], 1);
    }
  }
  __syncthreads();
  for (unsigned j = threadIdx.x; j < shared; j += threads) {
    if (own[j] != 0) atomicAdd(&counts[j], own[j]);
  }
}

/// Adds all the points to one cluster. A thread stays in one column, and holds its limbs.
template <class T>
__global__ __launch_bounds__(threads) void column_sums_kernel(const T* __restrict__ x, std::size_t n,
                                                              const SumShape shape, unsigned width,
                                                              const double* anchors, unsigned long long* sums) {
  __shared__ unsigned long long shared[most_held_limbs][32];
  const unsigned rows = threads / width;
  const std::size_t column = blockIdx.y * width + threadIdx.x % width;
  const int count = threadIdx.x < rows * width && column < shape.d ? shape.format.count : 0;
  if (threadIdx.x < 32 * most_held_limbs) shared[threadIdx.x / 32][lane()] = 0;
  __syncthreads();
  double own[most_held_limbs];
  std::int64_t limbs[most_held_limbs] = {};
  for (int limb = 0; limb < most_held_limbs; ++limb) own[limb] = limb < count ? anchors[limb * shape.d + column] : 0;
#pragma unroll 8
  for (std::size_t row = blockIdx.x * rows + threadIdx.x / width; row < (count > 0 ? n : 0); row += gridDim.x * rows) {
    auto rest = static_cast<double>(x[row * shape.d + column]);
    for (int limb = most_held_limbs - 1; limb >= 0; --limb)
      limbs[limb] += limb < count ? take_limb(rest, own[limb]) : 0;
  }
  for (int limb = 0; limb < most_held_limbs; ++limb) add_shared(&shared[limb][threadIdx.x % width], limbs[limb]);
  __syncthreads();
  for (int limb = 0; limb < count && threadIdx.x < width; ++limb)
    atomicAdd(&sums[limb * shape.d + column], shared[limb][threadIdx.x]);
  if (blockIdx.y == 0 && cuda::thread_index() == 0) atomicAdd(&sums[shape.mass_at()], n);
}

/// Neighbouring values mostly have their digits in the same places, so a thread adds up each such run first.
__global__ __launch_bounds__(threads) void wide_sum_kernel(const double* values, const double* weights, std::size_t n,
                                                           unsigned long long* limbs) {
  __shared__ unsigned long long shared[max_limbs];
  if (threadIdx.x < max_limbs) shared[threadIdx.x] = 0;
  __syncthreads();
  unsigned place = 0;
  unsigned long long run[3] = {};
  const auto flush = [&] {
    for (unsigned at = 0; at < 3; ++at) {
      add_shared(&shared[place + at], run[at]);
      run[at] = 0;
    }
  };
  for (std::size_t i = cuda::thread_index(); i < n; i += cuda::thread_count()) {
    const WideSum::Digits digits(weights != nullptr ? weights[i] * values[i] : values[i]);
    if (digits.place != place) flush();
    place = digits.place;
    for (unsigned at = 0; at < 3; ++at) run[at] += digits[at];
  }
  flush();
  __syncthreads();
  if (threadIdx.x < max_limbs && shared[threadIdx.x] != 0) atomicAdd(&limbs[threadIdx.x], shared[threadIdx.x]);
}

/// A warp takes so many terms at once, four in a row to each lane.
constexpr unsigned group = 128;
constexpr unsigned longest_stretch = warps * group;
constexpr std::int64_t binade = std::int64_t{1} << 52;

using Four = Pack<double, 4>;

/// One block's chain.
template <class T>
struct Terms {
  const T* x;
  const double* weights;
  const LabelledPiece& piece;
  std::size_t first_row;
  unsigned d;

  /// Those from `end` on are 0.
  __device__ Four from(unsigned place, unsigned end) const {
    Four terms{};
    if (place >= end) return terms;
    const auto term = [&](std::size_t row, T value, double centre) {
      const double difference = static_cast<double>(value) - centre;
      return weights != nullptr ? weights[row] * (difference * difference) : difference * difference;
    };
    std::size_t row = first_row + place / d;
    unsigned column = place % d;
    const auto centre_of = [&] { return piece.centres + std::size_t{cuda::get_label(piece.labels, row)} * d + column; };
    if (d % 4 == 0) {
      const auto values = *reinterpret_cast<const Pack<T, 4>*>(x + place);
      const Four centre = *reinterpret_cast<const Four*>(centre_of());
      for (unsigned at = 0; at < 4; ++at) terms.at[at] = term(row, values.at[at], centre.at[at]);
      return terms;
    }
#pragma unroll
    for (unsigned at = 0; at < 4; ++at) {
      if (place + at < end) terms.at[at] = term(row, x[place + at], *centre_of());
      column = column + 1 < d ? column + 1 : 0;
      row += column == 0 ? 1 : 0;
    }
    return terms;
  }
};

/// What a stretch adds to a sum, in units of the sum's last place.
struct Increase {
  std::int64_t if_even;
  int more_if_odd;
};

/// A warp's total for a stretch, as it goes.
struct Stretch {
  std::int64_t power;   ///< the bits of the power of two at which the sum's binade begins
  Increase own{0, 0};   ///< this lane's part
  bool is_odd = false;  ///< the sum so far, from an even start
  bool has_tied = false;

  /// For a whole warp. After a lane with a tie, the sum is odd or even whatever it was before.
  __device__ void add(const Four& terms) {
    std::int64_t units[2];
    for (int odd = 0; odd < 2; ++odd) {
      double sum = from_bits(power + odd);
      for (const double term : terms.at) sum += term;
      units[odd] = min(bits_of(sum) - power - odd, binade);
    }
    const unsigned flips = __ballot_sync(all_lanes, (units[0] & 1) != 0);
    const unsigned ties = __ballot_sync(all_lanes, units[0] != units[1]);
    const auto is_odd_after = [&](unsigned lanes) {
      if ((ties & lanes) == 0) return (__popc(flips & lanes) % 2 != 0) != is_odd;
      return __popc((flips & lanes) >> (31 - __clz(static_cast<int>(ties & lanes)))) % 2 != 0;
    };
    const bool odd = ties != 0 && is_odd_after((1U << lane()) - 1);
    own.if_even += odd ? units[1] : units[0];
    if (ties != 0 && !has_tied && lane() == lowest_bit(ties))
      own.more_if_odd = static_cast<int>(odd ? units[0] - units[1] : units[1] - units[0]);
    has_tied |= ties != 0;
    is_odd = is_odd_after(all_lanes);
  }
};

/// A block for each block of rows. Every thread keeps the same sum and place.
template <class T>
__global__ __launch_bounds__(threads, 2) void inertia_kernel(const __grid_constant__ LabelledPiece piece,
                                                             const double* weights, const RowSpan* spans,
                                                             double* partial) {
  __shared__ Increase increases[2][warps];
  const auto d = static_cast<unsigned>(piece.points.d);
  const std::size_t first_row = spans != nullptr ? spans[blockIdx.x].first : blockIdx.x * std::size_t{inertia_block};
  const std::size_t rows = spans != nullptr ? spans[blockIdx.x].count : piece.points.n - first_row;
  const unsigned size = static_cast<unsigned>(min(rows, std::size_t{inertia_block})) * d;
  const Terms<T> terms{static_cast<const T*>(piece.points.data) + first_row * d, weights, piece, first_row, d};
  std::int64_t sum = 0;
  unsigned length = group;
  for (unsigned done = 0, turn = 0; done < size && sum != bits_of(HUGE_VAL); turn ^= 1) {
    const unsigned begin = done + threadIdx.x / 32 * length;
    const unsigned end = min(begin + length, size);
    Stretch stretch{sum & -binade};
    for (unsigned place = begin; place < end; place += 2 * group) {
      const Four both[2] = {terms.from(place + 4 * lane(), end), terms.from(place + group + 4 * lane(), end)};
      for (const Four& four : both) stretch.add(four);
    }
    const Increase total{static_cast<std::int64_t>(warp_sum(static_cast<unsigned long long>(stretch.own.if_even))),
                         static_cast<int>(warp_sum(static_cast<unsigned>(stretch.own.more_if_odd)))};
    if (lane() == 0) increases[turn][threadIdx.x / 32] = total;
    __syncthreads();

    unsigned taken = 0;
    for (; taken < warps; ++taken) {
      const Increase next = increases[turn][taken];
      const std::int64_t units = next.if_even + ((sum & 1) != 0 ? next.more_if_odd : 0);
      if ((sum & (binade - 1)) + units >= binade) break;
      sum += units;
    }
    done += taken * length;
    if (taken < warps && length == group) {
      const Four own = terms.from(done + 4 * lane(), size);
      double value = from_bits(sum);
#pragma unroll 4
      for (int from = 0; from < 32; ++from) {
        for (const double term : own.at) value += __shfl_sync(all_lanes, term, from);
      }
      sum = bits_of(value);
      done += group;
    }
    // The sum doubles about as often as the chain's length does, and what follows that place is taken again.
    length = taken < warps ? group : min(max(done / (4 * warps) / group, 1U) * group, longest_stretch);
  }
  if (threadIdx.x == 0) partial[blockIdx.x] = from_bits(sum);
}

}  // namespace

void queue_conversion(Gpu& gpu, const Labels& from, const Labels& to) {
  convert_kernel<<<grid_for(gpu, from.n, threads, 4), threads, 0, gpu.stream()>>>(from, to);
  cuda::check_launch("copying the labels");
}

std::vector<std::size_t> count_labels(Gpu& gpu, const Labels& labels, const double* weights, std::size_t k) {
  cuda::Array<unsigned long long> found(gpu, k);
  found.zero();
  sizes_kernel<<<grid_for(gpu, labels.n, 4 * threads, 2), threads, 0, gpu.stream()>>>(
      labels, weights, static_cast<unsigned>(k), found.get());
  cuda::check_launch("counting the labels");
  std::vector<std::size_t> counts(k);
  gpu.download({{counts.data(), found.get(), found.bytes()}});
  return counts;
}

void queue_column_sums(Gpu& gpu, const Points& points, const SumShape& shape, const double* anchors,
                       std::uint64_t* sums) {
  const auto width = static_cast<unsigned>(std::min<std::size_t>(points.d, 32));
  const unsigned strips = cuda::blocks_for(points.d, width);
  const dim3 grid(cuda::blocks_for(grid_for(gpu, points.n * points.d, 16 * threads, 3), strips), strips);
  points.visit([&](const auto* x) {
    column_sums_kernel<<<grid, threads, 0, gpu.stream()>>>(x, points.n, shape, width, anchors,
                                                           reinterpret_cast<unsigned long long*>(sums));
  });
  cuda::check_launch("adding up the columns");
}

WideSum total_of(Gpu& gpu, const double* values, const double* weights, std::size_t n) {
  cuda::Array<unsigned long long> limbs(gpu, max_limbs);
  limbs.zero();
  wide_sum_kernel<<<grid_for(gpu, n, 8 * threads, 2), threads, 0, gpu.stream()>>>(values, weights, n, limbs.get());
  cuda::check_launch("the variance");
  WideSum sum;
  gpu.download({{sum.limbs.data(), limbs.get(), limbs.bytes()}});
  return sum;
}

std::vector<double> inertia_of_blocks(Gpu& gpu, const LabelledPiece& piece, const double* weights,
                                      std::span<const RowSpan> spans) {
  const auto blocks =
      spans.empty() ? cuda::blocks_for(piece.points.n, inertia_block) : static_cast<unsigned>(spans.size());
  const cuda::Array<RowSpan> listed = spans.empty() ? cuda::Array<RowSpan>() : cuda::Array<RowSpan>(gpu, spans);
  const cuda::Array<double> partial(gpu, blocks);
  piece.points.visit([&]<class T>(const T*) {
    inertia_kernel<T><<<blocks, threads, 0, gpu.stream()>>>(piece, weights, listed.get(), partial.get());
  });
  cuda::check_launch("the inertia");
  std::vector<double> sums(blocks);
  gpu.download({{sums.data(), partial.get(), partial.bytes()}});
  return sums;
}

}  // namespace kmbench::engine::gpu
