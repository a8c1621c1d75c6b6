// The k nearest of the points that a warp offers for one query. Every function is for the whole warp.
#pragma once

#include <bit>

#include "library/core/cuda/launch.cuh"
#include "library/neighbors/index.hpp"

namespace kmbench::engine::gpu {

__device__ inline Neighbour from_lane(const Neighbour& own, unsigned source) {
  return {__shfl_sync(all_lanes, own.squared, source), __shfl_sync(all_lanes, own.index, source)};
}

/// A sum in column order cannot be shared, so each lane reads a row of its own, a cache line at a time.
template <class T>
__device__ double squared_distance(const double* query, const T* row, unsigned d) {
  constexpr unsigned width = 16 / sizeof(T);
  constexpr unsigned loads = sizeof(T) >= 4 ? 8 : 2 * sizeof(T);
  double sum = 0;
  const auto add = [&](double own, T value) {
    const double difference = own - static_cast<double>(value);
    sum += difference * difference;
  };
  unsigned c = 0;
  for (; d % width == 0 && c + loads * width <= d; c += loads * width) {
    Pack<T, width> values[loads];
#pragma unroll
    for (unsigned i = 0; i < loads; ++i) values[i] = reinterpret_cast<const Pack<T, width>*>(row + c)[i];
#pragma unroll
    for (unsigned i = 0; i < loads * width; i += 2) {
      const auto own = *reinterpret_cast<const Pack<double, 2>*>(query + c + i);
      add(own.at[0], values[i / width].at[i % width]);
      add(own.at[1], values[i / width].at[i % width + 1]);
    }
  }
#pragma unroll 4
  for (; c < d; ++c) add(query[c], row[c]);
  return sum;
}

/// For k up to 32: lane r holds rank r.
struct BestInLanes {
  Neighbour* kept;  ///< only for `save` and `resume`
  unsigned k;
  Neighbour held = Neighbour::none();
  Neighbour worst = Neighbour::none();  ///< what an offer must be less than
  bool is_empty = true;

  __device__ BestInLanes(unsigned count, Neighbour* room) : kept(room), k(count) {}

  __device__ void offer(const Neighbour& found) {
    if (is_empty) return sort_in(found);
    for (unsigned open = __ballot_sync(all_lanes, found < worst); open != 0;) {
      const Neighbour next = from_lane(found, lowest_bit(open));
      const Neighbour before = from_lane(held, lane() - 1);
      if (next < held) held = lane() > 0 && next < before ? before : next;
      open &= open - 1;
    }
    worst = from_lane(held, k - 1);
  }

  /// Goes on from what `save` left in the room.
  __device__ void resume(unsigned saved) {
    if (saved == 0) return;
    if (lane() < k) held = kept[lane()];
    worst = from_lane(held, k - 1);
    is_empty = false;
  }

  /// Returns how many it leaves there.
  __device__ unsigned save() const {
    if (lane() < k) kept[lane()] = held;
    return k;
  }

  __device__ void write(const SearchRequest& request, std::size_t query) const {
    if (lane() < k) request.write(query, lane(), held);
  }

 private:
  /// A bitonic sort.
  __device__ void sort_in(const Neighbour& found) {
    held = found;
#pragma unroll
    for (unsigned size = 2; size <= 32; size *= 2) {
#pragma unroll
      for (unsigned apart = size / 2; apart > 0; apart /= 2) {
        const Neighbour other = from_lane(held, lane() ^ apart);
        if ((other < held) == (((lane() & apart) == 0) == ((lane() & size) == 0))) held = other;
      }
    }
    worst = from_lane(held, k - 1);
    is_empty = false;
  }
};

/// For any k: offers pile up in memory, which is sorted and cut back to k when it is full.
struct BestInMemory {
  Neighbour* kept;
  unsigned k;
  unsigned count = 0;
  unsigned in_order = 0;  ///< the count at the last sort
  Neighbour worst = Neighbour::none();

  /// The entries of room that it needs.
  KMBENCH_HOST_DEVICE static std::size_t capacity(std::size_t k) {
    std::size_t size = 64;
    while (size < k + k / 2 + 32) size *= 2;
    return size;
  }

  __device__ BestInMemory(unsigned wanted, Neighbour* room) : kept(room), k(wanted) {}

  /// Goes on from what `sort` left in the room.
  __device__ void resume(unsigned sorted) {
    count = in_order = sorted;
    if (count == k) worst = kept[k - 1];
  }

  __device__ void offer(const Neighbour& found) {
    const unsigned joining = __ballot_sync(all_lanes, found < worst);
    if (found < worst) kept[count + lanes_before(joining)] = found;
    count += __popc(joining);
    if (count + 32 > capacity(k) || (in_order < k && count >= k)) sort();
  }

  /// A bitonic sort whose every step is upwards, so that places past the count need not exist.
  __device__ __noinline__ void sort() {
    if (count == in_order) return;
    for (unsigned size = 2; size / 2 < count; size *= 2) {
      for (unsigned apart = size / 2; apart > 0; apart /= 2) {
        __syncwarp();
        for (unsigned pair = lane();; pair += 32) {
          const unsigned low = 2 * pair - (pair & (apart - 1));
          const unsigned high = low ^ (apart == size / 2 ? size - 1 : apart);
          if (low >= count) break;
          if (high >= count) continue;
          const Neighbour first = kept[low];
          const Neighbour second = kept[high];
          if (!(second < first)) continue;
          kept[low] = second;
          kept[high] = first;
        }
      }
    }
    __syncwarp();
    resume(min(count, k));
  }

  __device__ unsigned save() {
    sort();
    return count;
  }

  __device__ void write(const SearchRequest& request, std::size_t query) {
    sort();
    for (unsigned rank = lane(); rank < k; rank += 32) request.write(query, rank, kept[rank]);
    __syncwarp();
  }
};

/// All the lists of a search take about this much, or what one warp needs.
inline constexpr std::size_t list_budget = std::size_t{256} << 20;

}  // namespace kmbench::engine::gpu
