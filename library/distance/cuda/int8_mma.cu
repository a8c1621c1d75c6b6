// The int8 product by `mma.sync`, for compute capability 7.5 and later. A block takes 256 points, 32 to a warp. The
// centres pass through shared memory a stage at a time, and the points come from the cache, both a step ahead.
//
// A sum does not depend on the order of its columns. So lane 4 g + t simply reads bytes 32 t to 32 t + 31 of a chunk,
// of points and centres alike, and feeds them to the instructions in that order.
#include "library/distance/cuda/int8_mma.cuh"
#include "library/distance/cuda/int8_nominating.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned block_points = 256;
constexpr unsigned stage_units = stage_bytes / 16;

/// `place` is that of the warp's first point.
template <class Ranking>
__device__ __forceinline__ void score(const Work& work, const typename Ranking::Output& out, unsigned place) {
  __shared__ Unit stages[2][stage_units];
  const Product& product = work.product;
  const unsigned chunks = product.points.chunks;
  const unsigned begin = work.first_tile;
  const unsigned end = work.end_tile;

  unsigned rows[4];
  for (unsigned r = 0; r < 4; ++r) rows[r] = work.row(place + lane() / 4 + 8 * r);
  Unit points[2][4];
  const auto load_points = [&](unsigned chunk, unsigned half) {
    const auto* units = reinterpret_cast<const Unit*>(product.points.values) + lane() % 4 * 2 + half;
    for (unsigned r = 0; r < 4; ++r) points[half][r] = units[(std::size_t{rows[r]} * chunks + chunk) * 8];
  };
  Unit coming[stage_units / threads];
  const Unit* next = reinterpret_cast<const Unit*>(product.centres.values) + std::size_t{begin} * chunks * stage_units;
  const auto load_centres = [&] {
    for (unsigned i = 0; i < stage_units / threads; ++i) coming[i] = next[i * threads + threadIdx.x];
    next += stage_units;
  };

  Ranking rankings[2];
  for (unsigned m = 0; m < 2; ++m) rankings[m].begin(work, out, place + 16 * m);
  load_centres();
  load_points(0, 0);
  load_points(0, 1);
  unsigned turn = 0;
  for (unsigned tile = begin; tile < end; ++tile) {
    TileProducts sums[2] = {};
    for (unsigned chunk = 0; chunk < chunks; ++chunk, turn ^= 1) {
      // Every warp has finished with this stage, as it passed the last barrier after doing so.
      for (unsigned i = 0; i < stage_units / threads; ++i) stages[turn][i * threads + threadIdx.x] = coming[i];
      __syncthreads();
      if (tile + 1 < end || chunk + 1 < chunks) load_centres();
#pragma unroll
      for (unsigned half = 0; half < 2; ++half) {
#pragma unroll
        for (unsigned i = 0; i < 16; ++i) {
          const Unit centre = stages[turn][swizzled(8 * i + lane() / 4, lane() % 4 * 2 + half) / 16];
          for (unsigned m = 0; m < 2; ++m)
            multiply(sums[m] + 4 * i, points[half][2 * m], points[half][2 * m + 1], centre);
        }
        load_points(chunk + 1 < chunks ? chunk + 1 : 0, half);
      }
    }
#pragma unroll
    for (unsigned m = 0; m < 2; ++m)
      rankings[m].take(work, out, place + 16 * m, tile, sums[m], product.centres.terms + tile * tile_centres);
  }
  for (unsigned m = 0; m < 2; ++m) rankings[m].end(work, out, place + 16 * m);
}

template <class Ranking>
__global__ __launch_bounds__(threads, 1) void mma_kernel(const __grid_constant__ Product product,
                                                         const __grid_constant__ typename Ranking::Output out) {
  wait_for_earlier_kernels();
  const Work work(product, block_points, Ranking::shares_tiles);
  for (unsigned first = work.first; first < work.count; first += work.stride) {
    score<Ranking>(work, out, first + threadIdx.x / 32 * 32);
    __syncthreads();
  }
}

template <class Ranking>
void queue_mma(Gpu& gpu, const Product& product, const typename Ranking::Output& out) {
  launch_early(gpu, mma_kernel<Ranking>, gpu.properties().multiProcessorCount, threads, 0, product, out);
}

void queue_mma_shortlists(Gpu& gpu, const Product& product, const Shortlists& out) {
  (wants_small_classes(product) ? queue_mma<Shortlisting<4>> : queue_mma<Shortlisting<1>>)(gpu, product, out);
}

void queue_mma_nominees(Gpu& gpu, const Product& product, const Nominees& out) {
  (out.lists != nullptr ? queue_mma<Nominating<true>> : queue_mma<Nominating<false>>)(gpu, product, out);
}

}  // namespace

Int8Scorer mma_scorer() { return {queue_mma_shortlists, queue_mma<Marking>, queue_mma_nominees}; }

}  // namespace kmbench::engine::gpu
