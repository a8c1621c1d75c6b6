// `cells`, for two to four columns. The points are sorted by their cell in a grid, along a space-filling curve, so that
// near ones lie together. The rounds of boxes.cuh then skip each box of points in which only one centre can win. At the
// end the labels go back to the points' own order.
//
// Scattering single rows is many times slower than streaming them, so the sort takes two steps that both write runs.
// Each tile deals its rows to buckets, which a sample makes about equally full; then each tile of the result is sorted
// where it lies. That leaves the order a little rough, and no answer depends on it.
#include <bit>

#include "library/core/native_types.hpp"
#include "library/kmeans/cuda/boxes.cuh"
#include "library/kmeans/cuda/curve.cuh"
#include "library/kmeans/cuda/tile.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned least_threads = 256;
constexpr unsigned most_threads = 1024;
constexpr unsigned counting_threads = 512;
constexpr unsigned most_buckets = counting_threads * bins_per_thread;
constexpr unsigned samples_per_bucket = 4;
constexpr unsigned most_each = 8;
constexpr std::size_t fewest_sorted = 32768;
constexpr std::size_t fixed_shared_bytes = (most_buckets + 64) * sizeof(unsigned);

/// Sorting points into cells costs about as much as scoring each against a hundred centres.
bool worth_sorting(const Job& job) { return (static_cast<std::size_t>(job.rules.max_iter) + 1) * job.k >= 100; }

/// How many rows a thread holds.
template <class Row>
constexpr unsigned each = sizeof(Row) > 16 ? most_each / 2 : most_each;

struct Buckets {
  unsigned count;       ///< a power of two
  unsigned* samples;    ///< their keys
  unsigned* splitters;  ///< a search tree: node 1 is the root, and node i has the children 2i and 2i + 1
  unsigned* cursors;    ///< where each bucket's next row goes
};

template <unsigned D, class T>
__device__ RowOf<D, T> row_of(const T* __restrict__ x, std::size_t i) {
  RowOf<D, T> row{};
  for (unsigned c = 0; c < D; ++c) row.at[c] = x[i * D + c];
  return row;
}

template <unsigned D, class T>
__global__ void sample_kernel(const T* __restrict__ x, std::size_t n, const __grid_constant__ CellGrid grid,
                              Buckets buckets) {
  const Curve<D> curve(grid);
  const unsigned samples = buckets.count * samples_per_bucket;
  if (const std::size_t s = cuda::thread_index(); s < samples) buckets.samples[s] = curve.key(x + n / samples * s * D);
}

/// A warp ranks one sample among them all.
__global__ void split_kernel(Buckets buckets) {
  const auto own = static_cast<unsigned>(cuda::thread_index() / 32);
  const unsigned key = buckets.samples[own];
  unsigned rank = 0;
#pragma unroll 4
  for (unsigned group = lane(); group < buckets.count; group += 32) {
    const auto others = reinterpret_cast<const Pack<unsigned, samples_per_bucket>*>(buckets.samples)[group];
    for (unsigned at = 0; at < samples_per_bucket; ++at)
      rank += others.at[at] < key + (group * samples_per_bucket + at < own ? 1 : 0) ? 1 : 0;
  }
  for (unsigned apart = 1; apart < 32; apart *= 2) rank += __shfl_xor_sync(all_lanes, rank, apart);
  if (lane() != 0 || rank % samples_per_bucket != 0) return;
  const unsigned leaf = buckets.count + rank / samples_per_bucket;
  buckets.splitters[leaf >> (lowest_bit(leaf) + 1)] = key;
  buckets.cursors[rank / samples_per_bucket] = 0;
}

/// Finds each point's bucket, and where the buckets start.
template <unsigned D, class T>
__global__ void __launch_bounds__(counting_threads)
    count_kernel(const T* __restrict__ x, std::size_t n, const __grid_constant__ CellGrid grid, Buckets buckets,
                 std::uint16_t* bucket_of) {
  constexpr unsigned own = 4;
  __shared__ unsigned splitters[most_buckets];
  __shared__ alignas(OwnBins) unsigned bins[most_buckets];
  for (unsigned at = threadIdx.x; at < buckets.count; at += counting_threads) splitters[at] = buckets.splitters[at];
  clear_bins(bins);
  const Curve<D> curve(grid);
  for (std::size_t number = blockIdx.x; number * own * counting_threads < n; number += gridDim.x) {
    const Tile<own> tile(n, number);
    unsigned keys[own];
    unsigned nodes[own];
    for (unsigned p = 0; p < own; ++p) {
      keys[p] = curve.key(x + tile.item(p) * D);
      nodes[p] = 1;
    }
    for (unsigned level = 1; level < buckets.count; level *= 2) {
      for (unsigned p = 0; p < own; ++p) nodes[p] = 2 * nodes[p] + (keys[p] >= splitters[nodes[p]] ? 1 : 0);
    }
    for (unsigned p = 0; p < own; ++p) {
      if (!tile.has(p)) continue;
      atomicAdd(&bins[nodes[p] - buckets.count], 1);
      bucket_of[tile.item(p)] = static_cast<std::uint16_t>(nodes[p] - buckets.count);
    }
  }
  start_bins(bins);
  for (unsigned at = threadIdx.x; at < buckets.count; at += counting_threads) atomicAdd(&buckets.cursors[at], bins[at]);
}

/// The next two kernels' shared memory.
template <class Row>
struct Stage {
  static constexpr std::size_t bytes_per_thread = sizeof(OwnBins) + each<Row> * (sizeof(Row) + sizeof(std::uint16_t));

  unsigned* bins;
  Row* rows;
  std::uint16_t* notes;  ///< one for each row

  __device__ Stage() {
    extern __shared__ OwnBins memory[];
    bins = reinterpret_cast<unsigned*>(memory);
    rows = reinterpret_cast<Row*>(memory + blockDim.x);
    notes = reinterpret_cast<std::uint16_t*>(rows + each<Row> * blockDim.x);
  }
};

/// Copies each point to its bucket, and notes the place.
template <unsigned D, class T, class Row = RowOf<D, T>>
__global__ void __launch_bounds__(most_threads)
    deal_kernel(const T* __restrict__ x, std::size_t n, Buckets buckets, const std::uint16_t* __restrict__ bucket_of,
                Row* rows, unsigned* places) {
  __shared__ unsigned shifts[most_buckets];
  const Stage<Row> stage;
  const Tile<each<Row>> tile(n);
  Row own[each<Row>];
  unsigned bucket[each<Row>];
  unsigned slots[each<Row>];
  for (unsigned p = 0; p < each<Row>; ++p) bucket[p] = bucket_of[tile.item(p)];
  for (unsigned p = 0; p < each<Row>; ++p) own[p] = row_of<D>(x, tile.item(p));
  sort_tile(tile, bucket, stage.bins, slots);
  for (unsigned at = threadIdx.x; at < buckets.count; at += blockDim.x) {
    const unsigned end = at + 1 < buckets.count ? stage.bins[at + 1] : tile.size;
    shifts[at] = atomicAdd(&buckets.cursors[at], end - stage.bins[at]) - stage.bins[at];
  }
  for (unsigned p = 0; p < each<Row>; ++p) {
    if (!tile.has(p)) continue;
    stage.rows[slots[p]] = own[p];
    stage.notes[slots[p]] = static_cast<std::uint16_t>(bucket[p]);
  }
  __syncthreads();
  for (unsigned p = 0; p < each<Row>; ++p) {
    if (!tile.has(p)) continue;
    rows[shifts[stage.notes[tile.slot(p)]] + tile.slot(p)] = stage.rows[tile.slot(p)];
    places[tile.item(p)] = shifts[bucket[p]] + slots[p];
  }
}

/// Sorts a tile of rows by the part of the curve that it spans, and notes each one's slot.
template <unsigned D, class Row>
__global__ void __launch_bounds__(most_threads)
    refine_kernel(Row* rows, std::size_t n, const __grid_constant__ CellGrid grid, std::uint16_t* slot_of) {
  __shared__ unsigned least;
  __shared__ unsigned greatest;
  const Stage<Row> stage;
  const Tile<each<Row>> tile(n);
  unsigned keys[each<Row>];
  unsigned slots[each<Row>];
  for (unsigned p = 0; p < each<Row>; ++p) stage.rows[tile.slot(p)] = rows[tile.item(p)];
  if (threadIdx.x == 0) {
    least = UINT_MAX;
    greatest = 0;
  }
  const Curve<D> curve(grid);
  unsigned low = UINT_MAX;
  unsigned high = 0;
  for (unsigned p = 0; p < each<Row>; ++p) {
    const Row row = stage.rows[tile.slot(p)];
    keys[p] = curve.key(row.at);
    low = min(low, keys[p]);
    high = max(high, keys[p]);
  }
  atomicMin(&least, low);
  atomicMax(&greatest, high);
  __syncthreads();
  const int surplus =
      max(0, __clz(static_cast<int>(bins_per_thread * blockDim.x - 1)) - __clz(static_cast<int>(greatest - least)));
  for (unsigned& key : keys) key = (key - least) >> surplus;
  sort_tile(tile, keys, stage.bins, slots);
  for (unsigned p = 0; p < each<Row>; ++p) {
    if (!tile.has(p)) continue;
    stage.notes[slots[p]] = static_cast<std::uint16_t>(tile.slot(p));
    slot_of[tile.item(p)] = static_cast<std::uint16_t>(slots[p]);
  }
  __syncthreads();
  for (unsigned p = 0; p < each<Row>; ++p) {
    if (tile.has(p)) rows[tile.item(p)] = stage.rows[stage.notes[tile.slot(p)]];
  }
}

template <unsigned D, class T>
__global__ void copy_kernel(const T* __restrict__ x, std::size_t n, RowOf<D, T>* rows) {
  if (cuda::thread_index() < n) rows[cuda::thread_index()] = row_of<D>(x, cuda::thread_index());
}

/// Undoes `refine_kernel` for the labels.
__global__ void unrefine_kernel(const std::uint16_t* __restrict__ labels, std::size_t n,
                                const std::uint16_t* __restrict__ slot_of, std::uint16_t* __restrict__ dealt) {
  const Tile<most_each> tile(n);
  std::uint16_t found[most_each];
  for (unsigned p = 0; p < most_each; ++p) found[p] = labels[tile.first + slot_of[tile.item(p)]];
  for (unsigned p = 0; p < most_each; ++p) {
    if (tile.has(p)) dealt[tile.item(p)] = found[p];
  }
}

/// With no places it only copies.
__global__ void label_kernel(const std::uint16_t* __restrict__ dealt, const unsigned* __restrict__ places,
                             Labels labels) {
  const Tile<most_each> tile(labels.n);
  unsigned found[most_each];
  for (unsigned p = 0; p < most_each; ++p) found[p] = dealt[places != nullptr ? places[tile.item(p)] : tile.item(p)];
  for (unsigned p = 0; p < most_each; ++p) {
    if (tile.has(p)) cuda::set_label(labels, tile.item(p), found[p]);
  }
}

/// Sends each weight the way that its point went.
__global__ void weights_kernel(const double* __restrict__ weights, std::size_t n, const unsigned* places,
                               const std::uint16_t* slots, unsigned tile, double* __restrict__ sorted) {
  const std::size_t i = cuda::thread_index();
  if (i < n) sorted[places != nullptr ? places[i] / tile * tile + slots[places[i]] : i] = weights[i];
}

/// Where the points went. The arrays are empty if they stayed in their order.
struct Order {
  unsigned tile = most_each * least_threads;
  cuda::Array<unsigned> places;
  cuda::Array<std::uint16_t> slots;
};

/// Large tiles write long runs, but there must be enough of them to fill the card, and each must fit a block.
unsigned tile_threads(const Gpu& gpu, std::size_t n, std::size_t bytes_per_thread) {
  const cudaDeviceProp& card = gpu.properties();
  const std::size_t filling = n / (std::size_t{2} * most_each * card.multiProcessorCount);
  const std::size_t fitting = (card.sharedMemPerBlockOptin - fixed_shared_bytes) / bytes_per_thread;
  return static_cast<unsigned>(
      std::bit_floor(std::clamp<std::size_t>(std::min(filling, fitting), least_threads, most_threads)));
}

template <unsigned D, class T>
Order arrange(const T* x, const Job& job, const Rows& all) {
  using Row = RowOf<D, T>;
  const Gpu& gpu = gpu_of(job);
  const std::size_t n = all.n;
  auto* rows = reinterpret_cast<Row*>(all.values.get());
  if (!worth_sorting(job) || n < fewest_sorted) {
    copy_kernel<D><<<cuda::blocks_for(n, least_threads), least_threads, 0, gpu.stream()>>>(x, n, rows);
    return {};
  }
  const CellGrid grid = CellGrid::over(job.columns, curve_bits);
  const unsigned threads = tile_threads(gpu, n, Stage<Row>::bytes_per_thread);
  const unsigned tiles = cuda::blocks_for(n, each<Row> * threads);
  const unsigned count = std::min({std::bit_ceil(tiles), bins_per_thread * threads, most_buckets});
  const unsigned samples = count * samples_per_bucket;
  const cuda::Array<unsigned> tables(gpu, samples + 2 * count);
  const Buckets buckets{count, tables.get(), tables.get() + samples, tables.get() + samples + count};
  sample_kernel<D><<<cuda::blocks_for(samples, least_threads), least_threads, 0, gpu.stream()>>>(x, n, grid, buckets);
  split_kernel<<<count, 32 * samples_per_bucket, 0, gpu.stream()>>>(buckets);
  count_kernel<D><<<grid_for(gpu, n, 4 * counting_threads, 4), counting_threads, 0, gpu.stream()>>>(x, n, grid, buckets,
                                                                                                    all.labels.get());

  const std::size_t shared = threads * Stage<Row>::bytes_per_thread;
  allow_shared(deal_kernel<D, T>, shared);
  allow_shared(refine_kernel<D, Row>, shared);
  Order order{each<Row> * threads, cuda::Array<unsigned>(gpu, n), cuda::Array<std::uint16_t>(gpu, n)};
  deal_kernel<D><<<tiles, threads, shared, gpu.stream()>>>(x, n, buckets, all.labels.get(), rows, order.places.get());
  refine_kernel<D><<<tiles, threads, shared, gpu.stream()>>>(rows, n, grid, order.slots.get());
  return order;
}

}  // namespace

std::unique_ptr<Assigner> cells_assigner(const Job& job) {
  if (!fits_boxes(job)) return nullptr;
  const Gpu& gpu = gpu_of(job);
  const Points& points = job.points;
  Rows sorted(gpu, points.n, points.d, points.type);
  const auto order = std::make_shared<Order>(visit_native(points, [&](const auto* x) {
    using T = Pointee<decltype(x)>;
    return std::array{arrange<2, T>, arrange<3, T>, arrange<4, T>}.at(points.d - 2)(x, job, sorted);
  }));
  if (job.weights != nullptr) {
    sorted.weights = cuda::Array<double>(gpu, points.n);
    weights_kernel<<<cuda::blocks_for(points.n, least_threads), least_threads, 0, gpu.stream()>>>(
        job.weights, points.n, order->places.get(), order->slots.get(), order->tile, sorted.weights.get());
  }
  return box_assigner(job, std::move(sorted), [&job, &gpu, order](const Rows& rows) {
    const unsigned tiles = cuda::blocks_for(rows.n, order->tile);
    const cuda::Array<std::uint16_t> dealt(gpu, order->slots.size());
    if (dealt.size() > 0)
      unrefine_kernel<<<tiles, order->tile / most_each, 0, gpu.stream()>>>(rows.labels.get(), rows.n,
                                                                           order->slots.get(), dealt.get());
    label_kernel<<<tiles, order->tile / most_each, 0, gpu.stream()>>>(
        dealt.size() > 0 ? dealt.get() : rows.labels.get(), order->places.get(), job.labels);
  });
}

}  // namespace kmbench::engine::gpu
