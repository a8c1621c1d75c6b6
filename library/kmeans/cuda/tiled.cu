// The general strategy's filter kernel, with the float32 scorer.
#include "library/distance/cuda/tiled_scorer.cuh"
#include "library/kmeans/cuda/record.cuh"

namespace kmbench::engine::gpu {
namespace {

using namespace tiled;

template <unsigned Centres>
__global__ void __launch_bounds__(threads, Centres == 8 ? 4 : 3)
    tiled_kernel(const __grid_constant__ Pass pass, Tiling tiling) {
  extern __shared__ Quad memory[];
  __shared__ unsigned rows[threads];
  wait_for_earlier_kernels();
  const unsigned count = active_count(pass);
  for (unsigned first = blockIdx.x * threads; first < count; first += gridDim.x * threads) {
    const unsigned row = rows[threadIdx.x] = active_row(pass, min(first + threadIdx.x, count - 1));
    const unsigned old = pass.first ? 0 : cuda::get_label(pass.labels, row);
    float q = 0;
    const Ranking top = score<Centres>(pass, rows, tiling, reinterpret_cast<float*>(memory), q);
    record(pass, first + threadIdx.x < count, row, old, top, q);
  }
}

}  // namespace

Filter tiled_filter(Gpu& gpu, const Pass& pass) {
  static_assert(centre_multiple % (warps * 16) == 0);
  const auto kernel = pass.k <= 32 ? tiled_kernel<8> : tiled_kernel<16>;
  const unsigned widest = gpu.properties().sharedMemPerBlockOptin >= (std::size_t{96} << 10) ? 128 : 64;
  const unsigned quads = cuda::blocks_for(pass.width, column_multiple);
  const unsigned width = cuda::blocks_for(quads, cuda::blocks_for(pass.width, widest)) * column_multiple;
  const Tiling tiling{width, width | 4};
  const std::size_t shared = threads * tiling.pitch * sizeof(float);
  const unsigned grid = grid_for(gpu, pass.points.n, threads, resident_blocks(kernel, threads, shared));
  return [=, &gpu](const Pass& now) { launch_early(gpu, kernel, grid, threads, shared, now, tiling); };
}

}  // namespace kmbench::engine::gpu
