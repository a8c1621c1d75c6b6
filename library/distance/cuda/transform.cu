// `transform` on the GPU: a block takes 128 points by 128 centres, and each thread 8 by 8 of those. The next columns
// are fetched while the last are multiplied. distance_table.hpp has the method and the bound.
#include "library/core/cuda/device_points.hpp"
#include "library/core/cuda/launch.cuh"
#include "library/distance/transform.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned tile = DistanceTable::centre_multiple;

/// What one thread brings of a step's columns: half of them for one point, and its share of the centres'.
template <class Real>
struct Share {
  static constexpr unsigned width = 16 / sizeof(Real);
  static constexpr unsigned columns = 4 * width;
  using Unit = Pack<Real, width>;
  using Stage = Real[columns][tile];

  Unit point[2];
  Unit centres[2];

  __device__ static unsigned first_column(unsigned unit) { return (threadIdx.x / tile * 2 + unit) * width; }

  /// The column and the centre at which one of this thread's units begins.
  __device__ static uint2 place_of(unsigned unit) {
    const unsigned at = (unit * threads + threadIdx.x) * width;
    constexpr unsigned panel = DistanceTable::panel;
    return {at / panel % columns, at / (panel * columns) * panel + at % panel};
  }

  __device__ void fetch(const Real* row, const DistanceTable& table, std::size_t first_centre, unsigned first) {
    const auto d = static_cast<unsigned>(table.d);
#pragma unroll
    for (unsigned unit = 0; unit < 2; ++unit) {
      const unsigned column = first + first_column(unit);
      if (d % width == 0) {
        point[unit] = column < d ? *reinterpret_cast<const Unit*>(row + column) : Unit{};
      } else {
        for (unsigned c = 0; c < width; ++c) point[unit].at[c] = column + c < d ? row[column + c] : 0;
      }
      const uint2 place = place_of(unit);
      centres[unit] = *reinterpret_cast<const Unit*>(static_cast<const Real*>(table.panels) +
                                                     table.at(first_centre + place.y, first + place.x));
    }
  }

  __device__ void store(const Real* offsets, Stage& points, Stage& weights, Real& squares) const {
#pragma unroll
    for (unsigned unit = 0; unit < 2; ++unit) {
      const Unit offset = *reinterpret_cast<const Unit*>(offsets + first_column(unit));
#pragma unroll
      for (unsigned c = 0; c < width; ++c) {
        const Real value = point[unit].at[c] - offset.at[c];
        points[first_column(unit) + c][threadIdx.x % tile] = value;
        squares = fma(value, value, squares);
      }
      *reinterpret_cast<Unit*>(&weights[place_of(unit).x][place_of(unit).y]) = centres[unit];
    }
  }
};

/// A thread's points, or its centres, are two runs of four that lie half a tile apart.
__device__ unsigned spread(unsigned first, unsigned at) { return first + at / 4 * (tile / 2) + at % 4; }

template <class Real>
__global__ __launch_bounds__(threads, sizeof(Real) == 4
                                          ? 2
                                          : 1) void transform_kernel(const Real* __restrict__ x, std::size_t n,
                                                                     const __grid_constant__ DistanceTable table,
                                                                     Real* __restrict__ distances, int* not_finite) {
  using Own = Share<Real>;
  using Four = Pack<Real, 4>;
  __shared__ alignas(16) typename Own::Stage points[2];
  __shared__ alignas(16) typename Own::Stage weights[2];
  __shared__ Real lengths[2][tile];
  const auto tiles = static_cast<unsigned>(table.padded_k() / tile);
  const std::size_t first_row = std::size_t{blockIdx.x / tiles} * tile;
  const std::size_t first_centre = std::size_t{blockIdx.x % tiles} * tile;
  const Real* row = x + min(first_row + threadIdx.x % tile, n - 1) * table.d;
  const auto* offsets = static_cast<const Real*>(table.offsets);
  const unsigned own_row = (threadIdx.x / 64 * 4 + lane() / 8) * 4;
  const unsigned own_centre = (threadIdx.x / 32 % 2 * 8 + lane() % 8) * 4;

  Real sums[8][8] = {};
  Real squares = 0;
  Own share;
  share.fetch(row, table, first_centre, 0);
  for (unsigned first = 0, turn = 0; first < table.d; first += Own::columns, turn ^= 1) {
    share.store(offsets + first, points[turn], weights[turn], squares);
    __syncthreads();
    if (first + Own::columns < table.d) share.fetch(row, table, first_centre, first + Own::columns);
#pragma unroll
    for (unsigned c = 0; c < Own::columns; ++c) {
      Four left[2];
      Four right[2];
      for (unsigned half = 0; half < 2; ++half) {
        left[half] = *reinterpret_cast<const Four*>(&points[turn][c][spread(own_row, 4 * half)]);
        right[half] = *reinterpret_cast<const Four*>(&weights[turn][c][spread(own_centre, 4 * half)]);
      }
#pragma unroll
      for (unsigned at = 0; at < 64; ++at)
        sums[at / 8][at % 8] = fma(left[at / 32].at[at / 8 % 4], right[at / 4 % 2].at[at % 4], sums[at / 8][at % 8]);
    }
  }
  lengths[threadIdx.x / tile][threadIdx.x % tile] = squares;
  __syncthreads();

  constexpr Real most = DistanceTable::most_size<Real>;
  const auto most_squared = static_cast<Real>(table.most_squared());
  unsigned long long doubtful = 0;
#pragma unroll
  for (unsigned run = 0; run < 16; ++run) {
    const unsigned p = spread(own_row, run / 2);
    const std::size_t j = first_centre + spread(own_centre, run % 2 * 4);
    if (first_row + p >= n || j >= table.k) continue;
    Four found = *reinterpret_cast<const Four*>(static_cast<const Real*>(table.squares) + j);
#pragma unroll
    for (unsigned at = 0; at < 4; ++at) {
      const Real size = lengths[0][p] + lengths[1][p] + found.at[at];
      const Real squared = size + sums[run / 2][run % 2 * 4 + at];
      const bool trusted = squared >= size * DistanceTable::least_share<Real> && size < most && size > 1 / most;
      if (!trusted) doubtful |= 1ULL << (4 * run + at);
      found.at[at] = sqrt(trusted ? fmin(squared, most_squared) : Real{1});
    }
    Real* to = distances + (first_row + p) * table.k + j;
    if (j + 4 <= table.k && reinterpret_cast<std::uintptr_t>(to) % 16 == 0) {
      *reinterpret_cast<Four*>(to) = found;
    } else {
#pragma unroll
      for (unsigned at = 0; at < 4; ++at) {
        if (j + at < table.k) to[at] = found.at[at];
      }
    }
  }
  for (; doubtful != 0; doubtful &= doubtful - 1) {
    const unsigned at = __ffsll(static_cast<long long>(doubtful)) - 1;
    const std::size_t i = first_row + spread(own_row, at / 8);
    const std::size_t j = first_centre + spread(own_centre, at % 8);
    if (j >= table.k) continue;
    const double distance = table.exact_distance(x + i * table.d, j);
    if (isnan(distance)) *not_finite = 1;
    distances[i * table.k + j] = static_cast<Real>(distance);
  }
}

}  // namespace

bool transform(Gpu& gpu, const Points& points, const DistanceTable& table, void* distances) {
  const cuda::Array<std::byte> copy(gpu, points.type == table.type ? 0 : points.n * points.d * size_of(table.type));
  if (points.type != table.type) widen_rows(gpu, points, copy.get(), table.type);
  int* not_finite = gpu.mailbox<int>();
  *not_finite = 0;
  const auto launch = [&]<class Real>(Real* to) {
    const unsigned blocks = cuda::blocks_for(points.n, tile) * static_cast<unsigned>(table.padded_k() / tile);
    transform_kernel<<<blocks, threads, 0, gpu.stream()>>>(
        static_cast<const Real*>(points.type == table.type ? points.data : copy.get()), points.n, table, to,
        not_finite);
  };
  table.type == Element::float32 ? launch(static_cast<float*>(distances)) : launch(static_cast<double*>(distances));
  cuda::check_launch("the distances");
  gpu.synchronize();
  return *not_finite == 0;
}

}  // namespace kmbench::engine::gpu
