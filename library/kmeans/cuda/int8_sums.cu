// The end of an `int8` round. A point that changed cluster makes two entries, one to leave and one to join. These are
// sorted by cluster, so that a warp adds a run of them in registers and touches the cluster's sums once. With few
// clusters it makes one entry, sorted by both, and its row is read once.
#include <cub/block/block_scan.cuh>

#include "library/core/cuda/launch.cuh"
#include "library/core/mean.hpp"
#include "library/kmeans/cuda/int8_pass.hpp"

namespace kmbench::engine::gpu {
namespace {

using Sum = unsigned long long;

constexpr unsigned threads = 128;
constexpr unsigned leaves = 0x80000000;
/// An entry for two clusters holds the old one, plus one, from this bit on.
constexpr unsigned source_shift = 24;
static_assert(int8::most_centres <= 1U << source_shift);
/// A warp takes so many columns, and reads so many rows at once.
constexpr unsigned strip_columns = 128;
constexpr unsigned each = strip_columns / 32;
constexpr unsigned rows_at_once = 4;

constexpr unsigned scan_threads = 1024;

__device__ unsigned change_count(const Int8Pass& pass) {
  const Tally& tally = *pass.tally;
  return tally.crowded > pass.most_crowded || tally.work > pass.most_work ? 0 : tally.changed;
}

/// Whether a cluster has a bucket for each cluster that its points may come from.
__device__ bool sorts_by_pairs(const Int8Pass& pass, const Buckets& buckets) {
  return !pass.first && pass.k <= 1U << buckets.shift;
}

/// Calls take(bucket, entry). An entry is a cluster or a pair, and a row with the bit `leaves`.
template <class Take>
__device__ void for_each_entry(const Int8Pass& pass, const Buckets& buckets, Take take) {
  wait_for_earlier_kernels();
  const unsigned count = change_count(pass);
  for (std::size_t i = cuda::thread_index(); i < count; i += cuda::thread_count()) {
    const auto bucket = [&](unsigned cluster) { return (cluster << buckets.shift) + i % (1U << buckets.shift); };
    const auto [row, from] = pass.changed[i];
    const unsigned to = cuda::get_label(pass.labels, row);
    if (sorts_by_pairs(pass, buckets)) {
      const unsigned spread = (1U << buckets.shift) / pass.k;
      take((to << buckets.shift) + from * spread + static_cast<unsigned>(i) % spread,
           uint2{to | (from + 1) << source_shift, row});
      continue;
    }
    take(bucket(to), uint2{to, row});
    if (!pass.first) take(bucket(from), uint2{from, row | leaves});
  }
}

__global__ void count_kernel(const __grid_constant__ Int8Pass pass, const Buckets buckets) {
  for_each_entry(pass, buckets, [&](std::size_t bucket, uint2) { atomicAdd(&buckets.counts[bucket], 1); });
}

/// For one block.
__global__ __launch_bounds__(scan_threads) void cursors_kernel(const Buckets buckets, unsigned size) {
  using Scan = cub::BlockScan<unsigned, scan_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  using Counts = Pack<unsigned, 8>;
  __shared__ Scan::TempStorage room;
  wait_for_earlier_kernels();
  unsigned before = 0;
  for (unsigned first = 0; first < size; first += 8 * scan_threads) {
    const unsigned own = first / 8 + threadIdx.x;
    Counts counts{};
    if (8 * own < size) counts = reinterpret_cast<Counts*>(buckets.counts)[own];
    unsigned total = 0;
    Scan(room).ExclusiveSum(counts.at, counts.at, total);
    for (unsigned& count : counts.at) count += before;
    if (8 * own < size) {
      reinterpret_cast<Counts*>(buckets.cursors)[own] = counts;
      reinterpret_cast<Counts*>(buckets.counts)[own] = {};
    }
    before += total;
    __syncthreads();
  }
}

__global__ void scatter_kernel(const __grid_constant__ Int8Pass pass, const Buckets buckets) {
  for_each_entry(pass, buckets, [&](std::size_t bucket, uint2 entry) {
    buckets.entries[atomicAdd(&buckets.cursors[bucket], 1)] = entry;
  });
}

/// One lane's part of a run's sums. Nearly every value lies in the two highest limbs, and lower ones are added at once.
struct Run {
  const ClusterSums& sums;
  unsigned d;
  unsigned column;
  double anchors[2][each];
  Sum limbs[2][each] = {};
  Sum members = 0;
  unsigned clusters = 0;  ///< as the entries have them

  __device__ Run(const ClusterSums& of, unsigned columns, unsigned first) : sums(of), d(columns), column(first) {
    for (int l = 0; l < 2; ++l) {
      for (unsigned q = 0; q < each; ++q)
        anchors[l][q] = sums.anchors[at(max(top() - l, 0), min(column + 32 * q, d - 1))];
    }
  }

  __device__ int top() const { return sums.format.count - 1; }
  __device__ unsigned at(int limb, unsigned c) const { return static_cast<unsigned>(limb) * d + c; }
  __device__ std::size_t target() const { return clusters % (1U << source_shift); }
  __device__ bool has_source() const { return clusters >> source_shift != 0; }
  __device__ std::size_t source() const { return (clusters >> source_shift) - 1; }

  __device__ void transfer(unsigned place, Sum amount) const {
    atomicAdd(sums.own + target() * sums.stride + place, amount);
    if (has_source()) atomicAdd(sums.own + source() * sums.stride + place, -amount);
  }

  __device__ void add(unsigned q, double rest) {
    for (int l = 0; l < 2; ++l) limbs[l][q] += static_cast<Sum>(take_limb(rest, anchors[l][q]));
    if (rest == 0) return;
#pragma unroll 1
    for (int limb = top() - 2; limb >= 0; --limb) {
      const unsigned place = at(limb, column + 32 * q);
      transfer(place, static_cast<Sum>(take_limb(rest, sums.anchors[place])));
    }
  }

  __device__ void flush() {
    for (int l = 0; l < 2; ++l) {
      for (unsigned q = 0; q < each; ++q) {
        if (limbs[l][q] != 0) transfer(at(top() - l, column + 32 * q), limbs[l][q]);
        limbs[l][q] = 0;
      }
    }
    if (column == 0) {
      transfer(sums.stride - 1, members);
      sums.touched[target()] = 1;
      if (has_source()) sums.touched[source()] = 1;
    }
    members = 0;
  }
};

/// For a warp: adds some entries' values in one strip of columns.
template <class T>
__device__ void add_entries(const T* __restrict__ x, unsigned d, unsigned strip, const uint2* entries, unsigned length,
                            const ClusterSums& sums) {
  Run run(sums, d, strip * strip_columns + lane());
  run.clusters = entries[0].x;
  for (unsigned first = 0; first < length; first += 32) {
    const unsigned count = min(length - first, 32U);
    const auto [own_clusters, own_row] = entries[first + min(lane(), count - 1)];
    for (unsigned done = 0; done < count; done += rows_at_once) {
      T values[rows_at_once][each] = {};
      unsigned rows[rows_at_once];
#pragma unroll
      for (unsigned r = 0; r < rows_at_once; ++r) {
        rows[r] = __shfl_sync(all_lanes, own_row, done + r);
        const T* row = x + std::size_t{rows[r] & ~leaves} * d + run.column;
        for (unsigned q = 0; q < each; ++q) {
          if (run.column + 32 * q < d) values[r][q] = row[32 * q];
        }
      }
#pragma unroll
      for (unsigned r = 0; r < rows_at_once; ++r) {
        if (done + r >= count) break;
        if (const unsigned clusters = __shfl_sync(all_lanes, own_clusters, done + r); clusters != run.clusters) {
          run.flush();
          run.clusters = clusters;
        }
        const bool leaving = (rows[r] & leaves) != 0;
        run.members += leaving ? ~Sum{0} : 1;
#pragma unroll
        for (unsigned q = 0; q < each; ++q) run.add(q, static_cast<double>(values[r][q]) * (leaving ? -1 : 1));
      }
    }
  }
  run.flush();
}

/// The entries are shared out evenly, and neighbouring warps take the strips of the same ones.
template <class T>
__global__ __launch_bounds__(threads) void sums_kernel(const __grid_constant__ Int8Pass pass, const Buckets buckets,
                                                       const __grid_constant__ ClusterSums sums) {
  wait_for_earlier_kernels();
  const auto d = static_cast<unsigned>(pass.frame.rows.d);
  const unsigned strips = cuda::blocks_for(d, strip_columns);
  const std::size_t count = std::size_t{change_count(pass)} * (pass.first || sorts_by_pairs(pass, buckets) ? 1 : 2);
  const std::size_t warps = cuda::thread_count() / 32 / strips;
  const std::size_t warp = cuda::thread_index() / 32;
  const std::size_t length = (count + warps * rows_at_once - 1) / (warps * rows_at_once) * rows_at_once;
  const std::size_t first = warp / strips * length;
  if (first >= count) return;
  add_entries(static_cast<const T*>(pass.frame.rows.data), d, static_cast<unsigned>(warp % strips),
              buckets.entries + first, static_cast<unsigned>(min(length, count - first)), sums);
}

/// A block for each centre.
__global__ __launch_bounds__(threads) void means_kernel(const __grid_constant__ Int8Pass pass,
                                                        const __grid_constant__ ClusterSums sums) {
  __shared__ double2 warps[threads / 32];
  wait_for_earlier_kernels();
  const std::size_t j = blockIdx.x;
  if (sums.touched[j] == 0) {
    if (threadIdx.x == 0) pass.moves[j] = 0;
    return;
  }
  const std::size_t d = pass.frame.rows.d;
  const auto* limbs = reinterpret_cast<const std::int64_t*>(sums.totals + j * sums.stride);
  const auto members = static_cast<std::size_t>(limbs[sums.stride - 1]);
  double squares = 0;
  bool moved = false;
  double greatest = 0;
  for (std::size_t c = threadIdx.x; c < d; c += threads) {
    double& value = pass.centres[j * d + c];
    const double old = value;
    moved |=
        move_to_mean(value, round_limbs(limbs + c, d, sums.format, sums.bases[c]), members, sums.integer_centroids);
    greatest = fmax(greatest, fabs(value * pass.frame.scale));
    const double step = (value - old) * pass.frame.scale;
    squares += step * step;
  }
  for (unsigned apart = 1; apart < 32; apart *= 2) {
    squares += __shfl_xor_sync(all_lanes, squares, apart);
    greatest = fmax(greatest, __shfl_xor_sync(all_lanes, greatest, apart));
  }
  if (lane() == 0) warps[threadIdx.x / 32] = {squares, greatest};
  moved = __syncthreads_or(moved);
  if (threadIdx.x != 0) return;
  squares = 0;
  for (const double2 warp : warps) {
    squares += warp.x;
    greatest = fmax(greatest, warp.y);
  }
  pass.moves[j] = greatest > int8::farthest_centre ? INFINITY : int8::move_of(squares, moved);
  sums.touched[j] = 0;
}

}  // namespace

void queue_sums(Gpu& gpu, const Int8Pass& pass, const ClusterSums& sums, const Buckets& buckets) {
  const Points& points = pass.frame.rows;
  const unsigned blocks = grid_for(gpu, points.n, threads, 16);
  launch_early(gpu, count_kernel, blocks, threads, 0, pass, buckets);
  launch_early(gpu, cursors_kernel, 1, scan_threads, 0, buckets, pass.k << buckets.shift);
  launch_early(gpu, scatter_kernel, blocks, threads, 0, pass, buckets);
  points.visit_any([&]<class T>(const T*) {
    const unsigned strips = cuda::blocks_for(points.d, strip_columns);
    const unsigned resident =
        grid_for(gpu, points.n * strips, threads / 32, resident_blocks(sums_kernel<T>, threads, 0));
    launch_early(gpu, sums_kernel<T>, std::max(resident, strips), threads, 0, pass, buckets, sums);
  });
}

void queue_means(Gpu& gpu, const Int8Pass& pass, const ClusterSums& sums) {
  launch_early(gpu, means_kernel, pass.k, threads, 0, pass, sums);
}

}  // namespace kmbench::engine::gpu
