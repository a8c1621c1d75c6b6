// A few queries are bound by reading the table, so one kernel reads it once. For each query and each strip of 64 points
// it keeps the least lower and the least upper bound on a distance. Then a block takes each query. The k-th least upper
// bound is a radius, the few strips whose lower bound is within it are scored again, and their points that are within
// it too are measured by the contract's formula.
#include "library/neighbors/cuda_sweep.hpp"

#include "library/distance/clamp.hpp"
#include "library/distance/cuda/int8_mma.cuh"
#include "library/neighbors/cuda_best.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned strip_points = 64;
constexpr unsigned sweep_threads = 128;
constexpr unsigned threads = 1024;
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
};

__device__ Unit unit_of(const PackedCentres& table, unsigned chunks, unsigned place, unsigned chunk, unsigned unit) {
  return *reinterpret_cast<const Unit*>(table.values + unit_at(chunks, place, chunk, unit));
}

/// A warp takes a strip, for 16 `Groups` queries. Lane 4 g + t has queries g and g + 8 of each group.
template <unsigned Groups>
__global__ __launch_bounds__(sweep_threads, Groups == 1 ? 6 : 3) void sweep_kernel(const __grid_constant__ Sweep sweep,
                                                                                   const Strips strips,
                                                                                   unsigned queries) {
  wait_for_earlier_kernels();
  const auto strip = static_cast<unsigned>(cuda::thread_index() / 32);
  if (strip >= strips.count) return;
  const unsigned chunks = sweep.packed_queries.chunks;
  const auto query_at = [&](unsigned own) { return (blockIdx.y * 2 * Groups + own) * 8 + lane() / 4; };
  StripBounds least[2 * Groups];
  for (StripBounds& own : least) own = {INFINITY, INFINITY};
#pragma unroll 1
  for (unsigned first = strip * strip_points; first < (strip + 1) * strip_points; first += 32) {
    int products[Groups][4][4] = {};
    for (unsigned chunk = 0; chunk < chunks; ++chunk) {
      Unit points[8];
      for (unsigned at = 0; at < 8; ++at)
        points[at] = unit_of(sweep.table, chunks, first + at / 2 * 8 + lane() / 4, chunk, at % 2 * 4 + lane() % 4);
#pragma unroll
      for (unsigned at = 0; at < 2 * Groups; ++at) {
        Unit rows[2];
        for (unsigned r = 0; r < 2; ++r) {
          const unsigned query = min(query_at(at / 2 * 2 + r), queries - 1);
          rows[r] = reinterpret_cast<const Unit*>(
              sweep.packed_queries.values)[(query * chunks + chunk) * 8 + at % 2 * 4 + lane() % 4];
        }
        for (unsigned i = 0; i < 4; ++i) multiply(products[at / 2][i], rows[0], rows[1], points[2 * i + at % 2]);
      }
    }
    int8::CentreTerms terms[8];
    for (unsigned at = 0; at < 8; ++at) terms[at] = sweep.table.terms[first + at / 2 * 8 + lane() % 4 * 2 + at % 2];
#pragma unroll
    for (unsigned own = 0; own < 2 * Groups; ++own) {
      const int8::PointBound bound = sweep.table.bound->of(sweep.packed_queries.terms[min(query_at(own), queries - 1)]);
#pragma unroll
      for (unsigned at = 0; at < 8; ++at) {
        const float lower = bound.lower(products[own / 2][at / 2][own % 2 * 2 + at % 2], terms[at]);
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

/// For a whole block: at least the distance to the k-th nearest point. Each thread's strips count as one.
__device__ float radius_from(const StripBounds* bounds, unsigned strips, unsigned k) {
  __shared__ Pack<float, 4> uppers[threads / 4];
  __shared__ float radius;
  float own = INFINITY;
#pragma unroll 8
  for (unsigned strip = threadIdx.x; strip < strips; strip += threads) own = fminf(own, bounds[strip].upper);
  uppers[threadIdx.x / 4].at[threadIdx.x % 4] = own;
  __syncthreads();
  unsigned rank = 0;
  for (unsigned at = 0; at < threads && rank < k; at += 4) {
    const Pack<float, 4> others = uppers[at / 4];
    for (unsigned i = 0; i < 4; ++i)
      rank += others.at[i] < own || (others.at[i] == own && at + i < threadIdx.x) ? 1 : 0;
  }
  if (rank == k - 1) radius = own;
  __syncthreads();
  return radius;
}

__device__ int product_of(const Sweep& sweep, unsigned query, unsigned place) {
  const unsigned chunks = sweep.packed_queries.chunks;
  const auto* own = reinterpret_cast<const Pack<int, 4>*>(sweep.packed_queries.values) + query * chunks * 8;
  int product = 0;
  for (unsigned chunk = 0; chunk < chunks; ++chunk) {
#pragma unroll
    for (unsigned unit = 0; unit < 8; ++unit) {
      const Unit point = unit_of(sweep.table, chunks, place, chunk, unit);
      const Pack<int, 4> values = own[chunk * 8 + unit];
      for (unsigned w = 0; w < 4; ++w) product = __dp4a(static_cast<int>(point.at[w]), values.at[w], product);
    }
  }
  return product;
}

__global__ __launch_bounds__(threads) void select_kernel(const __grid_constant__ Sweep sweep, const Strips strips,
                                                         const __grid_constant__ SearchRequest request) {
  __shared__ Neighbour found[2 * threads];
  __shared__ Neighbour room[2 * most_neighbours];
  __shared__ unsigned near_count;
  __shared__ unsigned found_count;
  wait_for_earlier_kernels();
  const unsigned query = blockIdx.x;
  const auto d = static_cast<unsigned>(sweep.points.d);
  const StripBounds* bounds = strips.bounds + std::size_t{query} * strips.count;
  unsigned* near = strips.near + std::size_t{query} * strips.count;
  if (threadIdx.x == 0) near_count = found_count = 0;

  const int8::PointTerms terms = sweep.packed_queries.terms[query];
  const float radius = radius_from(bounds, strips.count, static_cast<unsigned>(request.k));
  // An upper bound does not hold for a point that was clamped, and any such is beyond this radius.
  const float limit = terms.is_in_range() && radius < clamp::limit / 4 ? int8::square_above(radius) : INFINITY;
#pragma unroll 8
  for (unsigned strip = threadIdx.x; strip < strips.count; strip += threads) {
    if (!(bounds[strip].lower > limit)) near[atomicAdd(&near_count, 1)] = strip;
  }
  __syncthreads();

  const int8::PointBound bound = sweep.table.bound->of(terms);
  BestInMemory best(static_cast<unsigned>(request.k), room);
  constexpr unsigned at_once = threads / strip_points;
  for (unsigned first = 0, count = 0; first < near_count; first += at_once) {
    const unsigned at = first + threadIdx.x / strip_points;
    const unsigned place = at < near_count ? near[at] * strip_points + threadIdx.x % strip_points : UINT_MAX;
    const bool is_near =
        place < sweep.scatter.n && !(bound.lower(product_of(sweep, query, place), sweep.table.terms[place]) > limit);
    if (is_near) found[atomicAdd(&found_count, 1)].index = sweep.scatter.row(place);
    count += __syncthreads_count(is_near);
    if (count < threads && first + at_once < near_count) continue;
    for (unsigned own = threadIdx.x; own < count; own += threads) {
      found[own].squared = cuda::visit(sweep.points, [&](const auto* x) {
        return squared_distance(sweep.queries + std::size_t{query} * d, x + std::size_t{found[own].index} * d, d);
      });
    }
    if (threadIdx.x == 0) found_count = 0;
    __syncthreads();
    for (unsigned own = threadIdx.x; threadIdx.x < 32 && own - lane() < count; own += 32)
      best.offer(own < count ? found[own] : Neighbour::none());
    count = 0;
    __syncthreads();
  }
  if (threadIdx.x < 32) best.write(request, query);
}

}  // namespace

bool sweep_pays(std::size_t n, std::size_t queries, std::size_t k) {
  return queries <= most_queries && k <= most_neighbours && n >= 2 * k * strip_points;
}

std::size_t sweep_bytes(std::size_t n, std::size_t queries) {
  return std::min<std::size_t>(queries, most_queries) * (n / strip_points + 2) *
         (sizeof(StripBounds) + sizeof(unsigned));
}

void queue_sweep(Gpu& gpu, const Sweep& sweep, const SearchRequest& request) {
  const auto queries = static_cast<unsigned>(request.queries.n);
  const unsigned count = cuda::blocks_for(sweep.scatter.n, strip_points);
  const cuda::Array<StripBounds> bounds(gpu, std::size_t{queries} * count);
  const cuda::Array<unsigned> near(gpu, bounds.size());
  const Strips strips{bounds.get(), near.get(), count};
  const dim3 grid(cuda::blocks_for(count, sweep_threads / 32), cuda::blocks_for(queries, 64));
  launch_early(gpu, queries <= 16 ? sweep_kernel<1> : sweep_kernel<4>, grid, sweep_threads, 0, sweep, strips, queries);
  launch_early(gpu, select_kernel, queries, threads, 0, sweep, strips, request);
}

}  // namespace kmbench::engine::gpu
