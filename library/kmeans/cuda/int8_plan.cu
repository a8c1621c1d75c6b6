// `plan_round` on the GPU, in one block, so that the host need not wait for the centres' moves. A histogram of the
// moves' leading bits stands in for their order.
#include <cub/block/block_scan.cuh>

#include "library/core/cuda/launch.cuh"
#include "library/kmeans/cuda/int8_pass.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 1024;
constexpr unsigned bin_shift = 19;
constexpr unsigned bins = 4 * threads;

/// A little above the move that `count` others exceed. `larger[at]` counts the moves in the `at` highest bins.
__device__ float move_after(const unsigned* larger, std::size_t count) {
  unsigned at = 0;
  for (unsigned step = bins / 2; step > 0; step /= 2) at += larger[at + step] <= count ? step : 0;
  return at == bins - 1 ? 0 : __uint_as_float(((bins - at) << bin_shift) - 1);
}

__global__ __launch_bounds__(threads) void plan_kernel(const __grid_constant__ Int8Pass pass,
                                                       const double* squared_moves, const int8::Costs costs) {
  using Scan = cub::BlockScan<unsigned, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage room;
  __shared__ Pack<unsigned, 4> counts[threads];
  __shared__ float2 plans[threads / 32];  // the cost, and the move above which a centre is fast
  __shared__ unsigned fast;
  __shared__ unsigned slow;
  counts[threadIdx.x] = {};
  if (threadIdx.x == 0) fast = slow = 0;
  wait_for_earlier_kernels();
  if (threadIdx.x == 0) *pass.tally = {};
  if (!pass.is_due(pass.progress)) return;
  __syncthreads();
  auto* larger = reinterpret_cast<unsigned*>(counts);
  for (unsigned j = threadIdx.x; j < pass.k; j += threads) {
    const float move = pass.moves[j] = int8::move_of(squared_moves[j], pass.frame.scale);
    atomicAdd(&larger[bins - 1 - (__float_as_uint(move) >> bin_shift)], 1);
  }
  __syncthreads();
  Pack<unsigned, 4> own = counts[threadIdx.x];
  Scan(room).ExclusiveSum(own.at, own.at);
  counts[threadIdx.x] = own;
  __syncthreads();

  // Each warp prices one number of tiles.
  std::size_t tiles = int8::most_fast_tiles(pass.k, costs);
  for (unsigned warp = 0; warp < threadIdx.x / 32; ++warp) tiles = tiles * 2 / 3;
  const float limit = move_after(larger, tiles * costs.tile);
  const auto used_up = [&](float loss) {
    float total = 0;
#pragma unroll 4
    for (unsigned at = lane(); at < pass.sample.size; at += 32) total += int8::chance_used_up(pass.gaps[at], loss);
    for (unsigned apart = 1; apart < 32; apart *= 2) total += __shfl_xor_sync(all_lanes, total, apart);
    return total / static_cast<float>(pass.sample.size);
  };
  const double cost = costs.of_skipping(pass.k, tiles * costs.tile, limit, move_after(larger, pass.k / 2), used_up);
  if (lane() == 0) plans[threadIdx.x / 32] = {static_cast<float>(cost), limit};
  __syncthreads();
  float2 best{static_cast<float>(costs.product(pass.k)), -1};
  for (const float2 plan : plans) best = plan.x <= best.x ? plan : best;

  const auto n = static_cast<unsigned>(pass.frame.rows.n);
  if (best.y < 0) {
    if (threadIdx.x == 0) pass.tally->unscored = n;
    return;
  }
  float greatest = 0;
  for (unsigned j = threadIdx.x; j < pass.k; j += threads) {
    if (pass.moves[j] > best.y) {
      pass.fast[atomicAdd(&fast, 1)] = j;
    } else {
      greatest = fmaxf(greatest, pass.moves[j]);
    }
  }
  atomicMax(&slow, __float_as_uint(greatest));
  __syncthreads();
  if (threadIdx.x != 0) return;
  Tally& tally = *pass.tally;
  tally.keeps_bounds = true;
  tally.slow = __uint_as_float(slow);
  tally.fast = fast;
  if (fast > 0) tally.fast_points[fast <= few_tiles * tile_centres ? 0 : 1] = n;
}

}  // namespace

void queue_plan(Gpu& gpu, const Int8Pass& pass, const double* squared_moves, const int8::Costs& costs) {
  launch_early(gpu, plan_kernel, 1, threads, 0, pass, squared_moves, costs);
}

}  // namespace kmbench::engine::gpu
