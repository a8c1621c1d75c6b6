// Two to four columns: put the points in the order of their cells by a counting sort, run the rounds of boxes.hpp, and
// put the labels back.
#include <bit>
#include <cub/device/device_scan.cuh>

#include "impls/tuned/cell_grid.hpp"
#include "impls/tuned/cuda/boxes.hpp"
#include "impls/tuned/cuda/launch.cuh"
#include "impls/tuned/filter.hpp"

namespace kmbench::tuned::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned each = 4;  // points for each thread, for more loads in flight

__device__ std::size_t own_point(unsigned p) { return (std::size_t{blockIdx.x} * each + p) * threads + threadIdx.x; }

/// Counts each cell's points, and gives each point its rank there. The lanes that share the first lane's cell go
/// together, so that sorted or repeated data does not queue at one address.
template <unsigned D, class T>
__global__ void count_kernel(const T* __restrict__ x, std::size_t n, const __grid_constant__ CellGrid grid,
                             unsigned* counts, unsigned* places) {
  unsigned keys[each];
  unsigned alike[each];
  unsigned ranks[each];
  for (unsigned p = 0; p < each; ++p) keys[p] = grid.key<D>(x + min(own_point(p), n - 1) * D);
  for (unsigned p = 0; p < each; ++p) {
    const unsigned first = __shfl_sync(all_lanes, keys[p], 0);
    alike[p] = __ballot_sync(all_lanes, keys[p] == first && own_point(p) < n);
    const bool asks = own_point(p) < n && (lane() == 0 || keys[p] != first);
    ranks[p] = asks ? atomicAdd(&counts[keys[p]], lane() == 0 ? __popc(alike[p]) : 1) : 0;
  }
  for (unsigned p = 0; p < each; ++p) {
    const unsigned first = __shfl_sync(all_lanes, ranks[p], 0);
    if (own_point(p) < n)
      places[own_point(p)] = (alike[p] >> lane() & 1) != 0 ? first + lanes_before(alike[p]) : ranks[p];
  }
}

/// Turns each rank into a place, and copies the point there. With no places it only copies.
template <unsigned D, class T>
__global__ void place_kernel(const T* __restrict__ x, std::size_t n, const __grid_constant__ CellGrid grid,
                             const unsigned* __restrict__ starts, unsigned* places, void* rows) {
  using Row = Pack<Converter<T>, row_width(D)>;
  Row own[each] = {};
  unsigned to[each];
  for (unsigned p = 0; p < each; ++p) {
    const std::size_t i = min(own_point(p), n - 1);
    for (unsigned c = 0; c < D; ++c) own[p].at[c] = x[i * D + c];
    to[p] =
        places != nullptr && own_point(p) < n ? places[i] + starts[grid.key<D>(own[p].at)] : static_cast<unsigned>(i);
  }
  for (unsigned p = 0; p < each && own_point(p) < n; ++p) {
    static_cast<Row*>(rows)[to[p]] = own[p];
    if (places != nullptr) places[own_point(p)] = to[p];
  }
}

__global__ void label_kernel(const std::uint16_t* __restrict__ sorted, const unsigned* __restrict__ places,
                             Labels labels) {
  unsigned found[each];
  for (unsigned p = 0; p < each; ++p) {
    const std::size_t i = min(own_point(p), labels.n - 1);
    found[p] = sorted[places != nullptr ? places[i] : i];
  }
  for (unsigned p = 0; p < each && own_point(p) < labels.n; ++p) cuda::set_label(labels, own_point(p), found[p]);
}

template <unsigned D, class T>
void arrange(const T* x, std::size_t n, std::span<const ColumnRange> columns, unsigned* places, const Rows& rows) {
  const unsigned blocks = cuda::blocks_for(n, each * threads);
  if (places == nullptr)
    return place_kernel<D><<<blocks, threads>>>(x, n, CellGrid(), nullptr, nullptr, rows.values.get());
  double low[D];
  double high[D];
  std::ranges::transform(columns, low, &ColumnRange::min);
  std::ranges::transform(columns, high, &ColumnRange::max);
  // With more cells than this, the lines that they are writing no longer stay in the L2 cache until they are full.
  const CellGrid grid(low, high, D, std::min(static_cast<unsigned>(std::bit_width(n - 1)) - 3, 18U));
  cuda::Buffer<unsigned> counts(std::size_t{1} << grid.key_bits());
  counts.zero();
  count_kernel<D><<<blocks, threads>>>(x, n, grid, counts.get(), places);
  cuda::with_workspace("placing the cells", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(workspace, bytes, counts.get(), counts.get(), static_cast<int>(counts.size()));
  });
  place_kernel<D><<<blocks, threads>>>(x, n, grid, counts.get(), places, rows.values.get());
}

}  // namespace

void cluster_cells(const Shard& job, const Resident& data, std::span<const ColumnRange> columns, KMeansAnswer& answer) {
  const Points& points = data.points;
  const Rows rows(points.n, points);
  const auto places =
      worth_sorting(job) && points.n >= 4096 ? cuda::Buffer<unsigned>(points.n) : cuda::Buffer<unsigned>();
  points.visit([&](const auto* x) {
    using T = Pointee<decltype(x)>;
    std::array{arrange<2, T>, arrange<3, T>, arrange<4, T>}.at(points.d - 2)(x, points.n, columns, places.get(), rows);
  });
  const auto label = [&] {
    label_kernel<<<cuda::blocks_for(points.n, each * threads), threads>>>(rows.labels.get(), places.get(), data.labels);
  };
  cluster_rows(job, data, columns, rows, label, answer);
}

}  // namespace kmbench::tuned::gpu
