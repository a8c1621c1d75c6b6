// The centres' tables for the general strategy, and the drift that its skipping goes by.
#include "library/core/cuda/launch.cuh"
#include "library/distance/cuda/packing.cuh"
#include "library/kmeans/cuda/pass.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;

/// A few lanes to each centre.
__device__ void pack_centres(const Pass& pass) {
  const auto d = static_cast<unsigned>(pass.points.d);
  const unsigned lanes = lanes_for(d);
  for (std::size_t slot = cuda::thread_index(); slot < std::size_t{pass.padded_k} * lanes;
       slot += cuda::thread_count()) {
    const std::size_t j = slot / lanes;
    double norm = 0;
    for (unsigned c = slot % lanes; c < d && j < pass.k; c += lanes) {
      const double value = pass.state.centres[j * d + c];
      pass.columns[std::size_t{c} * pass.k + j] = value;
      if (const unsigned kept = pass.slots[c]; kept != pass.width)
        norm += pack_coordinate(pass, j, kept, to_frame(value, pass.scale, pass.offsets[c]));
    }
    for (unsigned apart = 1; apart < lanes; apart *= 2) norm += __shfl_xor_sync(all_lanes, norm, apart);
    if (slot % lanes == 0) pass.scores[j] = j < pass.k ? pass.bound.constant(norm) : INFINITY;
  }
}

/// For one block. A point's own centre may have moved straight away from it, and the farthest-moving other centre
/// straight at it.
__device__ void add_drift(const Pass& pass) {
  const double* squares = pass.state.moves;
  double farthest = 0;
  double runner_up = 0;
  const auto enter = [&](double square, double lesser) {
    runner_up = fmax(fmax(runner_up, lesser), fmin(farthest, square));
    farthest = fmax(farthest, square);
  };
#pragma unroll 8
  for (unsigned j = lane(); j < pass.k; j += 32) enter(squares[j], 0);
  for (unsigned apart = 1; apart < 32; apart *= 2)
    enter(__shfl_xor_sync(all_lanes, farthest, apart), __shfl_xor_sync(all_lanes, runner_up, apart));
  const auto move = [&](double square) { return __double2float_ru(sqrt(square) * pass.scale * (1 + 0x1p-20)); };
  const float others[2] = {move(farthest), move(runner_up)};
  for (unsigned j = threadIdx.x; j < pass.k; j += blockDim.x)
    pass.drift[j] =
        __fadd_ru(pass.drift[j], __fadd_ru(move(squares[j]), squares[j] == farthest ? others[1] : others[0]));
}

/// The last block also follows the moves. It has little or nothing to pack.
__global__ void tables_kernel(const __grid_constant__ Pass pass) {
  wait_for_earlier_kernels();
  if (!pass.first && !pass.is_due(pass.state.progress)) return;
  pack_centres(pass);
  if (pass.first || blockIdx.x + 1 < gridDim.x) return;
  if (threadIdx.x == 0) *pass.lengths = {};
  add_drift(pass);
}

}  // namespace

void queue_tables(Gpu& gpu, const Pass& pass) {
  const unsigned blocks = grid_for(gpu, std::size_t{pass.padded_k} * lanes_for(pass.points.d), threads, 4);
  launch_early(gpu, tables_kernel, blocks + 1, threads, 0, pass);
}

}  // namespace kmbench::engine::gpu
