// A point that changed cluster makes two entries, one to leave and one to join. These are sorted by cluster, so that a
// warp adds a run of them in registers and touches the cluster's sums once. With few clusters it makes one entry,
// sorted by both, and its row is read once.
#include <cub/block/block_scan.cuh>

#include "library/core/cuda/launch.cuh"
#include "library/kmeans/cuda/cluster_sums.hpp"

namespace kmbench::engine::gpu {
namespace {

using Sum = unsigned long long;

constexpr unsigned threads = 128;
constexpr unsigned leaves = 0x80000000;
/// An entry for two clusters holds the old one, plus one, from this bit on.
constexpr unsigned source_shift = 24;
static_assert(most_summed_clusters <= 1U << source_shift);
/// A warp takes so many columns, and reads so many rows at once.
constexpr unsigned strip_columns = 128;
constexpr unsigned each = strip_columns / 32;
constexpr unsigned rows_at_once = 4;

constexpr unsigned scan_threads = 1024;

__device__ unsigned change_count(const Joining& joining) {
  return joining.changed != nullptr ? *joining.count : static_cast<unsigned>(joining.rows.n);
}

/// Whether a cluster has a bucket for each cluster that its points may come from.
__device__ bool sorts_by_pairs(const Joining& joining, const Buckets& buckets) {
  return !joining.first && joining.k <= 1U << buckets.shift;
}

/// Calls take(bucket, entry). An entry is a cluster or a pair, and a row with the bit `leaves`.
template <class Take>
__device__ void for_each_entry(const Joining& joining, const Buckets& buckets, Take take) {
  wait_for_earlier_kernels();
  const unsigned count = change_count(joining);
  for (std::size_t i = cuda::thread_index(); i < count; i += cuda::thread_count()) {
    const auto bucket = [&](unsigned cluster) { return (cluster << buckets.shift) + i % (1U << buckets.shift); };
    const auto [row, from] = joining.changed != nullptr ? joining.changed[i] : Relabelled{static_cast<unsigned>(i), 0};
    const unsigned to = cuda::get_label(joining.labels, row);
    if (sorts_by_pairs(joining, buckets)) {
      const unsigned spread = (1U << buckets.shift) / joining.k;
      take((to << buckets.shift) + from * spread + static_cast<unsigned>(i) % spread,
           uint2{to | (from + 1) << source_shift, row});
      continue;
    }
    take(bucket(to), uint2{to, row});
    if (!joining.first) take(bucket(from), uint2{from, row | leaves});
  }
}

__global__ void count_kernel(const __grid_constant__ Joining joining, const Buckets buckets) {
  for_each_entry(joining, buckets, [&](std::size_t bucket, uint2) { atomicAdd(&buckets.counts[bucket], 1); });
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

__global__ void scatter_kernel(const __grid_constant__ Joining joining, const Buckets buckets) {
  for_each_entry(joining, buckets, [&](std::size_t bucket, uint2 entry) {
    buckets.entries[atomicAdd(&buckets.cursors[bucket], 1)] = entry;
  });
}

/// One lane's part of a run's sums. Nearly every value lies in the two highest limbs, and its product with a weight in
/// three. Those are held, and lower ones are added at once.
template <bool Weighted>
struct Run {
  static constexpr int held = Weighted ? 3 : 2;

  const ClusterSums& sums;
  unsigned d;
  unsigned column;
  double anchors[held][each];
  Sum limbs[held][each] = {};
  Sum mass = 0;           ///< with weights, each lane has one limb of it
  unsigned clusters = 0;  ///< as the entries have them

  __device__ Run(const ClusterSums& of, unsigned columns, unsigned first) : sums(of), d(columns), column(first) {
    for (int l = 0; l < held; ++l) {
      for (unsigned q = 0; q < each; ++q)
        anchors[l][q] = sums.anchors[at(max(top() - l, 0), min(column + 32 * q, d - 1))];
    }
  }

  __device__ int top() const { return sums.shape.format.count - 1; }
  __device__ unsigned at(int limb, unsigned c) const { return static_cast<unsigned>(limb) * d + c; }
  __device__ unsigned stride() const { return at(top() + 1, sums.shape.mass_format.count); }
  __device__ std::size_t target() const { return clusters % (1U << source_shift); }
  __device__ bool has_source() const { return clusters >> source_shift != 0; }
  __device__ std::size_t source() const { return (clusters >> source_shift) - 1; }

  __device__ void transfer(unsigned place, Sum amount) const {
    atomicAdd(sums.own + target() * stride() + place, amount);
    if (has_source()) atomicAdd(sums.own + source() * stride() + place, -amount);
  }

  __device__ void add(unsigned q, double rest) {
    for (int l = 0; l < held; ++l) limbs[l][q] += static_cast<Sum>(take_limb(rest, anchors[l][q]));
    if (rest == 0) return;
#pragma unroll 1
    for (int limb = top() - held; limb >= 0; --limb) {
      const unsigned place = at(limb, column + 32 * q);
      transfer(place, static_cast<Sum>(take_limb(rest, sums.anchors[place])));
    }
  }

  /// The weight is negative for a point that leaves.
  template <class T>
  __device__ void add_row(const T (&values)[each], double weight) {
    if constexpr (Weighted) {
      const double scaled = weight * weight_scale;
#pragma unroll
      for (unsigned q = 0; q < each; ++q) {
        const double high = scaled * static_cast<double>(values[q]);
        add(q, high);
        add(q, fma(scaled, static_cast<double>(values[q]), -high));
      }
      if (column >= 32) return;
      sums.shape.cut_weight(weight, sums.anchors, [&](std::size_t place, Sum limb) {
        const unsigned from_top = stride() - 1 - static_cast<unsigned>(place);
        if (from_top == column) mass += limb;
        if (from_top >= 32 && column == 0) transfer(static_cast<unsigned>(place), limb);
      });
    } else {
      mass += weight < 0 ? ~Sum{0} : 1;
#pragma unroll
      for (unsigned q = 0; q < each; ++q) add(q, static_cast<double>(values[q]) * weight);
    }
  }

  __device__ void flush() {
    for (int l = 0; l < held; ++l) {
      for (unsigned q = 0; q < each; ++q) {
        if (limbs[l][q] != 0) transfer(at(top() - l, column + 32 * q), limbs[l][q]);
        limbs[l][q] = 0;
      }
    }
    if (Weighted ? mass != 0 : column == 0) transfer(stride() - 1 - column, mass);
    if (column == 0) {
      sums.touched[target()] = 1;
      if (has_source()) sums.touched[source()] = 1;
    }
    mass = 0;
  }
};

/// For a warp: adds some entries' values in one strip of columns.
template <class T, bool Weighted>
__device__ void add_entries(const T* __restrict__ x, const double* weights, unsigned d, unsigned strip,
                            const uint2* entries, unsigned length, const ClusterSums& sums) {
  Run<Weighted> run(sums, d, strip * strip_columns + lane());
  run.clusters = entries[0].x;
  for (unsigned first = 0; first < length; first += 32) {
    const unsigned count = min(length - first, 32U);
    const auto [own_clusters, own_row] = entries[first + min(lane(), count - 1)];
    const double own_weight = Weighted ? weights[own_row & ~leaves] : 1;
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
        const double weight = Weighted ? __shfl_sync(all_lanes, own_weight, done + r) : 1;
        run.add_row(values[r], (rows[r] & leaves) != 0 ? -weight : weight);
      }
    }
  }
  run.flush();
}

/// The entries are shared out evenly, and neighbouring warps take the strips of the same ones.
template <class T, bool Weighted>
__global__ __launch_bounds__(threads) void sums_kernel(const __grid_constant__ Joining joining, const Buckets buckets,
                                                       const __grid_constant__ ClusterSums sums) {
  wait_for_earlier_kernels();
  const auto d = static_cast<unsigned>(joining.rows.d);
  const unsigned strips = cuda::blocks_for(d, strip_columns);
  const std::size_t count =
      std::size_t{change_count(joining)} * (joining.first || sorts_by_pairs(joining, buckets) ? 1 : 2);
  const std::size_t warps = cuda::thread_count() / 32 / strips;
  const std::size_t warp = cuda::thread_index() / 32;
  const std::size_t length = (count + warps * rows_at_once - 1) / (warps * rows_at_once) * rows_at_once;
  const std::size_t first = warp / strips * length;
  if (first >= count) return;
  add_entries<T, Weighted>(static_cast<const T*>(joining.rows.data), joining.weights, d,
                           static_cast<unsigned>(warp % strips), buckets.entries + first,
                           static_cast<unsigned>(min(length, count - first)), sums);
}

}  // namespace

void queue_sums(Gpu& gpu, const Joining& joining, const ClusterSums& sums, const Buckets& buckets) {
  const Points& points = joining.rows;
  const unsigned blocks = grid_for(gpu, points.n, threads, 16);
  launch_early(gpu, count_kernel, blocks, threads, 0, joining, buckets);
  launch_early(gpu, cursors_kernel, 1, scan_threads, 0, buckets, joining.k << buckets.shift);
  launch_early(gpu, scatter_kernel, blocks, threads, 0, joining, buckets);
  points.visit([&]<class T>(const T*) {
    const unsigned strips = cuda::blocks_for(points.d, strip_columns);
    const auto kernel = joining.weights != nullptr ? sums_kernel<T, true> : sums_kernel<T, false>;
    const unsigned resident = grid_for(gpu, points.n * strips, threads / 32, resident_blocks(kernel, threads, 0));
    launch_early(gpu, kernel, std::max(resident, strips), threads, 0, joining, buckets, sums);
  });
}

}  // namespace kmbench::engine::gpu
