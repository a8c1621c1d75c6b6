// 8-bit RGB: count each colour, cluster the distinct ones with their counts, and label the pixels through a table.
// Colours are numbered along a Morton curve, so they come out nearly in the order that boxes.cuh wants.
#include <cub/block/block_scan.cuh>

#include "library/core/cell_grid.hpp"
#include "library/core/cuda/launch.cuh"
#include "library/kmeans/cuda/boxes.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned stretch = 16384;  // pixels that a block counts
constexpr unsigned cache_size = 2048;
constexpr unsigned page = 16 * threads;  // colours that a block lists

using Pixels = Pack<std::uint8_t, 12>;
using Row = RowOf<3, float>;

__device__ unsigned colour_of(unsigned red, unsigned green, unsigned blue) {
  return CellGrid::spread(red, 3) | CellGrid::spread(green, 3) << 1 | CellGrid::spread(blue, 3) << 2;
}
__device__ unsigned colour_of(const Pixels& four, unsigned p) {
  return colour_of(four.at[3 * p], four.at[3 * p + 1], four.at[3 * p + 2]);
}

/// For the last pixels, which fill no whole load.
__device__ unsigned colour_at(const Pixels* pixels, std::size_t i) {
  const std::uint8_t* pixel = reinterpret_cast<const std::uint8_t*>(pixels) + 3 * i;
  return colour_of(pixel[0], pixel[1], pixel[2]);
}

/// A flat background would queue at a few addresses, so the first colour to claim a place in a small shared table is
/// counted there.
__global__ void count_kernel(const Pixels* __restrict__ pixels, std::size_t n, unsigned* counts) {
  __shared__ unsigned claims[cache_size];
  __shared__ unsigned cached[cache_size];
  for (unsigned at = threadIdx.x; at < cache_size; at += threads) {
    claims[at] = all_colours;
    cached[at] = 0;
  }
  __syncthreads();
  const std::size_t last = min(n - n % 4, (blockIdx.x + 1) * std::size_t{stretch});
#pragma unroll 2
  for (std::size_t i = blockIdx.x * std::size_t{stretch} + 4 * threadIdx.x; i < last; i += 4 * threads) {
    const Pixels four = pixels[i / 4];
#pragma unroll
    for (unsigned p = 0; p < 4; ++p) {
      const unsigned colour = colour_of(four, p);
      const unsigned at = (colour * 0x9e3779b1 >> 16) % cache_size;
      const unsigned claim = atomicCAS(&claims[at], all_colours, colour);
      if (claim == colour || claim == all_colours) {
        atomicAdd(&cached[at], 1);
      } else {
        atomicAdd(&counts[colour], 1);
      }
    }
  }
  if (cuda::thread_index() < n % 4) atomicAdd(&counts[colour_at(pixels, n - 1 - cuda::thread_index())], 1);
  __syncthreads();
  for (unsigned at = threadIdx.x; at < cache_size; at += threads) {
    if (cached[at] != 0) atomicAdd(&counts[claims[at]], cached[at]);
  }
}

/// Writes a row for each colour that occurs, as far as there is room. The count of them follows the colours' own.
__global__ void list_kernel(unsigned* counts, Row* rows, std::size_t room) {
  using Scan = cub::BlockScan<unsigned, threads>;
  __shared__ typename Scan::TempStorage storage;
  __shared__ unsigned start;
  const unsigned first = blockIdx.x * page + 16 * threadIdx.x;
  const auto own = *reinterpret_cast<const Pack<unsigned, 16>*>(counts + first);
  unsigned row = 0;
  unsigned total = 0;
  for (const unsigned count : own.at) row += count != 0 ? 1 : 0;
  Scan(storage).ExclusiveSum(row, row, total);
  if (total == 0) return;
  if (threadIdx.x == 0) start = atomicAdd(&counts[all_colours], total);
  __syncthreads();
  row += start;
#pragma unroll
  for (unsigned at = 0; at < 16; ++at) {
    const auto level = [&](unsigned c) { return static_cast<float>(CellGrid::every_third((first + at) >> c)); };
    if (own.at[at] != 0 && row < room) rows[row++] = {level(0), level(1), level(2), __uint_as_float(own.at[at])};
  }
}

template <class Label>
__global__ void table_kernel(const Row* rows, const std::uint16_t* labels, std::size_t count, Label* table) {
  const std::size_t at = cuda::thread_index();
  if (at >= count) return;
  const Row row = rows[at];
  table[colour_of(static_cast<unsigned>(row.at[0]), static_cast<unsigned>(row.at[1]),
                  static_cast<unsigned>(row.at[2]))] = static_cast<Label>(labels[at]);
}

template <class Label>
__global__ void label_kernel(const Pixels* __restrict__ pixels, std::size_t n, const Label* __restrict__ table,
                             Label* labels) {
  const std::size_t at = cuda::thread_index();
  if (at < n % 4) labels[n - 1 - at] = table[colour_at(pixels, n - 1 - at)];
  if (at >= n / 4) return;
  const Pixels four = pixels[at];
  Pack<Label, 4> found;
  for (unsigned p = 0; p < 4; ++p) found.at[p] = table[colour_of(four, p)];
  reinterpret_cast<Pack<Label, 4>*>(labels)[at] = found;
}

}  // namespace

std::unique_ptr<Assigner> colours_assigner(const Job& job) {
  if (!fits_boxes(job)) return nullptr;
  Gpu& gpu = gpu_of(job);
  const std::size_t n = job.points.n;
  const auto* pixels = static_cast<const Pixels*>(job.points.data);
  // Unless it is forced, it gives up if too few colours repeat.
  Rows rows(gpu, std::min<std::size_t>(job.is_forced() ? n : n / 3, all_colours), 3, Element::float32);
  auto* values = reinterpret_cast<Row*>(rows.values.get());
  const auto cube = std::make_shared<cuda::Array<unsigned>>(gpu, all_colours + 1);
  cuda::Array<unsigned>& counts = *cube;
  counts.zero();
  count_kernel<<<cuda::blocks_for(n, stretch), threads, 0, gpu.stream()>>>(pixels, n, counts.get());
  list_kernel<<<all_colours / page, threads, 0, gpu.stream()>>>(counts.get(), values, rows.n);
  cuda::check_launch("counting the colours");
  unsigned distinct = 0;
  gpu.download({{&distinct, counts.get() + all_colours, sizeof distinct}});
  if (distinct > rows.n) return nullptr;

  rows.n = distinct;
  rows.counted = true;
  return box_assigner(job, std::move(rows), [=, &job, &gpu](const Rows& labelled) {
    job.labels.visit([&](auto* labels) {
      auto* table = reinterpret_cast<decltype(labels)>(cube->get());
      table_kernel<<<cuda::blocks_for(labelled.n, threads), threads, 0, gpu.stream()>>>(values, labelled.labels.get(),
                                                                                        labelled.n, table);
      label_kernel<<<cuda::blocks_for(n, 4 * threads), threads, 0, gpu.stream()>>>(pixels, n, table, labels);
    });
  });
}

}  // namespace kmbench::engine::gpu
