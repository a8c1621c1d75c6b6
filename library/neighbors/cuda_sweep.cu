// A few queries are bound by reading the table, so one kernel reads it once. For each query and each strip of 64 points
// it keeps the least lower and the least upper bound on a distance. Then a few blocks take each query. The k-th least
// upper bound is a radius, the few strips whose lower bound is within it are scored again, and their points that are
// within it too are measured by the contract's formula.
#include "library/neighbors/cuda_sweep.hpp"

#include "library/distance/clamp.hpp"
#include "library/distance/cuda/int8_mma.cuh"
#include "library/neighbors/cuda_best.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned strip_points = 64;
constexpr unsigned sweep_threads = 128;
constexpr unsigned threads = 512;
constexpr unsigned most_shares = 16;
constexpr unsigned most_neighbours = 128;
constexpr unsigned most_queries = 256;

struct alignas(8) StripBounds {
  float lower;  ///< squared
  float upper;
};

struct Strips {
  StripBounds* bounds;  ///< [query][strip]
  unsigned* near;       ///< room for each query to list strips
  unsigned count;
  Neighbour* lists;       ///< [query][block][k]
  unsigned* blocks_done;  ///< for each query
};

/// For a whole warp: 32 points, by 16 `Groups` queries. Lane 4 g + t names the queries query_at(0), query_at(1) and so
/// on, and gets their products with points 8 i + 2 t and the next.
template <unsigned Groups>
struct Products {
  int sums[Groups][4][4] = {};

  template <class QueryAt>
  __device__ __forceinline__ Products(const Sweep& sweep, unsigned first, const QueryAt& query_at) {
    const unsigned chunks = sweep.packed_queries.chunks;
    const auto* queries = reinterpret_cast<const Unit*>(sweep.packed_queries.values);
    const auto unit = [](unsigned at) { return at % 2 * 4 + lane() % 4; };
    for (unsigned chunk = 0; chunk < chunks; ++chunk) {
      Unit points[8];
      for (unsigned at = 0; at < 8; ++at) {
        points[at] = *reinterpret_cast<const Unit*>(sweep.table.values +
                                                    unit_at(chunks, first + at / 2 * 8 + lane() / 4, chunk, unit(at)));
      }
#pragma unroll
      for (unsigned at = 0; at < 2 * Groups; ++at) {
        Unit rows[2];
        for (unsigned r = 0; r < 2; ++r) rows[r] = queries[(query_at(at / 2 * 2 + r) * chunks + chunk) * 8 + unit(at)];
        for (unsigned i = 0; i < 4; ++i) multiply(sums[at / 2][i], rows[0], rows[1], points[2 * i + at % 2]);
      }
    }
  }

  /// Of the lane's eight.
  __device__ static unsigned point(unsigned at) { return at / 2 * 8 + lane() % 4 * 2 + at % 2; }
  [[nodiscard]] __device__ int of(unsigned query, unsigned at) const {
    return sums[query / 2][at / 2][query % 2 * 2 + at % 2];
  }
};

/// A warp takes a strip, for 16 `Groups` queries. Lane 4 g + t has queries g and g + 8 of each group.
template <unsigned Groups>
__global__ __launch_bounds__(sweep_threads, Groups == 1 ? 6 : 3) void sweep_kernel(const __grid_constant__ Sweep sweep,
                                                                                   const Strips strips,
                                                                                   unsigned queries) {
  wait_for_earlier_kernels();
  const auto strip = static_cast<unsigned>(cuda::thread_index() / 32);
  if (blockIdx.y == 0 && blockIdx.x == 0) {
    for (unsigned query = threadIdx.x; query < queries; query += sweep_threads) strips.blocks_done[query] = 0;
  }
  if (strip >= strips.count) return;
  const auto query_at = [&](unsigned own) { return (blockIdx.y * 2 * Groups + own) * 8 + lane() / 4; };
  StripBounds least[2 * Groups];
  for (StripBounds& own : least) own = {INFINITY, INFINITY};
#pragma unroll 1
  for (unsigned first = strip * strip_points; first < (strip + 1) * strip_points; first += 32) {
    int8::CentreTerms terms[8];
    for (unsigned at = 0; at < 8; ++at) terms[at] = sweep.table.terms[first + Products<Groups>::point(at)];
    const Products<Groups> products(sweep, first, [&](unsigned own) { return min(query_at(own), queries - 1); });
#pragma unroll
    for (unsigned own = 0; own < 2 * Groups; ++own) {
      const int8::PointBound bound = sweep.table.bound->of(sweep.packed_queries.terms[min(query_at(own), queries - 1)]);
#pragma unroll
      for (unsigned at = 0; at < 8; ++at) {
        const float lower = bound.lower(products.of(own, at), terms[at]);
        least[own] = {fminf(least[own].lower, lower), fminf(least[own].upper, bound.upper_distance(lower, terms[at]))};
      }
    }
  }
#pragma unroll
  for (unsigned own = 0; own < 2 * Groups; ++own) {
    for (unsigned apart = 1; apart < 4; apart *= 2) {
      least[own] = {fminf(least[own].lower, __shfl_xor_sync(all_lanes, least[own].lower, apart)),
                    fminf(least[own].upper, __shfl_xor_sync(all_lanes, least[own].upper, apart))};
    }
    if (lane() % 4 == 0 && query_at(own) < queries)
      strips.bounds[std::size_t{query_at(own)} * strips.count + strip] = least[own];
  }
}

/// For a whole block: at least the distance to the k-th nearest point. The strips fall into classes, of which there are
/// 2 k or more, and each counts as one.
__device__ float radius_from(const StripBounds* bounds, unsigned strips, unsigned k) {
  __shared__ float uppers[threads];
  __shared__ float radius;
  float own = INFINITY;
#pragma unroll 16
  for (unsigned strip = threadIdx.x; strip < strips; strip += threads) own = fminf(own, bounds[strip].upper);
  uppers[threadIdx.x] = own;
  __syncthreads();
  const unsigned classes = k <= 16 ? 64 : threads;
  for (unsigned at = threadIdx.x + classes; at < threads; at += classes) own = fminf(own, uppers[at]);
  __syncthreads();
  uppers[threadIdx.x] = own;
  __syncthreads();
  if (threadIdx.x < classes) {
    unsigned rank = 0;
#pragma unroll 16
    for (unsigned at = 0; at < classes; ++at)
      rank += uppers[at] < own || (uppers[at] == own && at < threadIdx.x) ? 1 : 0;
    if (rank == k - 1) radius = own;
  }
  __syncthreads();
  return radius;
}

/// The k nearest of the points that a whole block offers.
class BestInBlock {
 public:
  struct Shared {
    Neighbour entries[threads + most_neighbours];  ///< the best so far, in order, and then the offers
    unsigned count;
  };

  __device__ BestInBlock(Shared& shared, unsigned k) : shared_(shared), k_(k) {
    if (threadIdx.x < k) shared.entries[threadIdx.x] = Neighbour::none();
    if (threadIdx.x == 0) shared.count = k;
    __syncthreads();
  }

  [[nodiscard]] __device__ Neighbour operator[](unsigned rank) const { return shared_.entries[rank]; }

  __device__ void offer(const Neighbour& found) {
    const bool joins = found < shared_.entries[k_ - 1];
    if (joins) shared_.entries[atomicAdd(&shared_.count, 1)] = found;
    const unsigned count = k_ + __syncthreads_count(joins);
    const Neighbour held = threadIdx.x < k_ ? shared_.entries[threadIdx.x] : Neighbour::none();
    const auto rank_of = [&](const Neighbour& own) {
      unsigned rank = 0;
#pragma unroll 4
      for (unsigned at = 0; at < count; ++at) rank += shared_.entries[at] < own ? 1 : 0;
      return rank;
    };
    const unsigned ranks[2] = {joins ? rank_of(found) : k_, held < Neighbour::none() ? rank_of(held) : k_};
    __syncthreads();
    if (ranks[0] < k_) shared_.entries[ranks[0]] = found;
    if (ranks[1] < k_) shared_.entries[ranks[1]] = held;
    if (threadIdx.x == 0) shared_.count = k_;
    __syncthreads();
  }

 private:
  Shared& shared_;
  unsigned k_;
};

/// The blocks of a row of the grid share one query's strips, and the last of them merges their lists.
__global__ __launch_bounds__(threads) void select_kernel(const __grid_constant__ Sweep sweep, const Strips strips,
                                                         const __grid_constant__ SearchRequest request) {
  __shared__ BestInBlock::Shared room;
  __shared__ unsigned rows[2 * threads];
  __shared__ unsigned near_count;
  __shared__ unsigned row_count;
  const unsigned query = blockIdx.y;
  const auto d = static_cast<unsigned>(sweep.points.d);
  const auto k = static_cast<unsigned>(request.k);
  if (threadIdx.x == 0) near_count = row_count = 0;
  BestInBlock best(room, k);
  wait_for_earlier_kernels();

  const StripBounds* bounds = strips.bounds + std::size_t{query} * strips.count;
  const int8::PointTerms terms = sweep.packed_queries.terms[query];
  const float radius = radius_from(bounds, strips.count, k);
  // An upper bound does not hold for a point that was clamped, and any such is beyond this radius.
  const float limit = terms.is_in_range() && radius < clamp::limit / 4 ? int8::square_above(radius) : INFINITY;
  const unsigned share = cuda::blocks_for(strips.count, gridDim.x);
  unsigned* near = strips.near + std::size_t{query} * strips.count + blockIdx.x * share;
#pragma unroll 4
  for (unsigned strip = blockIdx.x * share + threadIdx.x; strip < min((blockIdx.x + 1) * share, strips.count);
       strip += threads) {
    if (!(bounds[strip].lower > limit)) near[atomicAdd(&near_count, 1)] = strip;
  }
  __syncthreads();

  const int8::PointBound bound = sweep.table.bound->of(terms);
  for (unsigned first = 0, count = 0; first < near_count; first += threads / strip_points) {
    bool is_near = false;
    if (const unsigned at = first + threadIdx.x / strip_points; at < near_count) {
      const unsigned begin = near[at] * strip_points + threadIdx.x % strip_points / 32 * 32;
      const unsigned place = begin + Products<1>::point(lane() / 4);
      const int8::CentreTerms own = sweep.table.terms[place];
      const Products<1> products(sweep, begin, [=](unsigned /*own*/) { return query; });
      int product = 0;
      for (unsigned i = 0; i < 8; ++i) product = i == lane() / 4 ? products.of(0, i) : product;
      is_near = place < sweep.scatter.n && !(bound.lower(product, own) > limit);
      if (is_near) rows[atomicAdd(&row_count, 1)] = sweep.scatter.row(place);
    }
    count += __syncthreads_count(is_near);
    const bool is_last = first + threads / strip_points >= near_count;
    for (; count >= threads || (is_last && count > 0); count -= min(count, threads)) {
      Neighbour found = Neighbour::none();
      if (threadIdx.x < count) {
        found.index = rows[count - 1 - threadIdx.x];
        found.squared = cuda::visit(sweep.points, [&](const auto* x) {
          return squared_distance(sweep.queries + std::size_t{query} * d, x + std::size_t{found.index} * d, d);
        });
      }
      if (threadIdx.x == 0) row_count = count - min(count, threads);
      best.offer(found);
    }
  }

  Neighbour* lists = strips.lists + query * gridDim.x * k;
  if (threadIdx.x < k) lists[blockIdx.x * k + threadIdx.x] = best[threadIdx.x];
  if (!is_last_block(strips.blocks_done + query)) return;
  for (unsigned at = threadIdx.x; at - threadIdx.x < gridDim.x * k; at += threads)
    best.offer(at < gridDim.x * k && at / k != blockIdx.x ? lists[at] : Neighbour::none());
  if (threadIdx.x < k) request.write(query, threadIdx.x, best[threadIdx.x]);
}

}  // namespace

bool sweep_pays(std::size_t n, std::size_t queries, std::size_t k) {
  return queries <= most_queries && k <= most_neighbours && n >= 2 * k * strip_points;
}

std::size_t sweep_bytes(std::size_t n, std::size_t queries) {
  return std::min<std::size_t>(queries, most_queries) *
         ((n / strip_points + 2) * sizeof(Neighbour) + most_shares * most_neighbours * sizeof(Neighbour));
}

void queue_sweep(Gpu& gpu, const Sweep& sweep, const SearchRequest& request) {
  const auto queries = static_cast<unsigned>(request.queries.n);
  const unsigned count = cuda::blocks_for(sweep.scatter.n, strip_points);
  const unsigned shares = std::clamp(gpu.properties().multiProcessorCount / queries, 1U, most_shares);
  const std::size_t listed = request.k * queries * shares;
  const std::size_t all = std::size_t{queries} * count;
  const cuda::Array<Neighbour> memory(gpu, listed + all + queries);
  auto* bounds = reinterpret_cast<StripBounds*>(memory.get() + listed);
  auto* near = reinterpret_cast<unsigned*>(bounds + all);
  const Strips strips{bounds, near, count, memory.get(), near + all};
  const dim3 grid(cuda::blocks_for(count, sweep_threads / 32), cuda::blocks_for(queries, 64));
  launch_early(gpu, queries <= 16 ? sweep_kernel<1> : sweep_kernel<4>, grid, sweep_threads, 0, sweep, strips, queries);
  launch_early(gpu, select_kernel, dim3(shares, queries), threads, 0, sweep, strips, request);
}

}  // namespace kmbench::engine::gpu
