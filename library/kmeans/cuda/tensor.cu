// The general strategy's filter kernel, with the tensor cores' scorer. The centres stream past in shared memory.
#include <cuda_pipeline.h>

#include "library/distance/cuda/tensor_scorer.cuh"
#include "library/kmeans/cuda/record.cuh"

namespace kmbench::engine::gpu {
namespace {

using namespace tensor;

constexpr unsigned threads = 256;  // also the points that a block takes at once
constexpr unsigned chunk_bytes = 32 << 10;

template <unsigned Steps>
__global__ void __launch_bounds__(threads, Steps == 8   ? 1
                                           : Steps == 1 ? 3
                                                        : 2) tensor_kernel(const __grid_constant__ Pass pass) {
  using Ranking = TopTwo<Steps >= 4>;
  constexpr unsigned group_size = Steps * 32;
  constexpr unsigned chunk_groups = chunk_bytes / sizeof(uint4) / group_size;
  extern __shared__ uint4 chunks[];
  wait_for_earlier_kernels();
  const unsigned count = active_count(pass);
  if (blockIdx.x * threads >= count) return;
  const unsigned groups = (pass.k + 7) / 8;
  const bool streams = groups > chunk_groups;
  const auto chunk_for = [&](unsigned group) { return chunks + group % (2 * chunk_groups) * group_size; };
  const auto request = [&](unsigned group) {
    for (unsigned at = threadIdx.x; group < groups && at < min(chunk_groups, groups - group) * group_size;
         at += threads) {
      __pipeline_memcpy_async(chunk_for(group) + at,
                              reinterpret_cast<const uint4*>(pass.halves) + std::size_t{group} * group_size + at,
                              sizeof(uint4));
    }
    __pipeline_commit();
  };
  const float grow = 1 / (pass.shrink * pass.shrink);

  for (unsigned tile = blockIdx.x * threads; tile < count; tile += gridDim.x * threads) {
    const bool fetches = streams || tile == blockIdx.x * threads;
    if (streams) __syncthreads();
    if (fetches) request(0);
    const unsigned row = active_row(pass, min(tile + threadIdx.x, count - 1));
    const unsigned old = pass.first ? 0 : cuda::get_label(pass.labels, row);
    unsigned rows[4];
    for (unsigned r = 0; r < 4; ++r) rows[r] = __shfl_sync(all_lanes, row, r, 4);
    Fragments<Steps> points;
    cuda::visit(pass.points, [&](const auto* x) {
      if constexpr (std::is_same_v<decltype(x), const float*>) {
        if (pass.width == pass.points.d && pass.width % 4 == 0) return points.template load<4>(pass, x, rows);
        if (pass.width == pass.points.d && pass.width % 2 == 0) return points.template load<2>(pass, x, rows);
      } else if constexpr (is_half_v<Pointee<decltype(x)>>) {
        if (pass.width == pass.points.d && pass.width % 4 == 0) return points.template load<4>(pass, x, rows);
      }
      points.template load<1>(pass, x, rows);
    });

    Ranking tops[4] = {Ranking::empty(), Ranking::empty(), Ranking::empty(), Ranking::empty()};
    for (unsigned first = 0; first < groups; first += chunk_groups) {
      if (fetches) {
        __pipeline_wait_prior(0);
        __syncthreads();
        request(first + chunk_groups);
      }
#pragma unroll 2
      for (unsigned group = first; group < min(groups, first + chunk_groups); ++group)
        score(pass, points, chunk_for(group), group * 8, grow, tops);
    }

    Ranking own = Ranking::empty();
    float q = 0;
#pragma unroll
    for (unsigned r = 0; r < 4; ++r) {
      for (unsigned apart = 1; apart < 4; apart *= 2) {
        tops[r].merge(from_lane(tops[r], apart));
        points.q[r] += __shfl_xor_sync(all_lanes, points.q[r], apart);
      }
      if (lane() % 4 != r) continue;
      own = tops[r];
      q = points.q[r];
    }
    record(pass, tile + threadIdx.x < count, row, old, own, q);
  }
}

}  // namespace

bool has_tensor_code() {
  cudaFuncAttributes built{};
  cuda::check(cudaFuncGetAttributes(&built, tensor_kernel<1>), "asking about a kernel");
  return built.ptxVersion >= 80;
}

Filter tensor_filter(Gpu& gpu, const Pass& pass) {
  const auto kernel = std::array{tensor_kernel<1>, tensor_kernel<2>, tensor_kernel<4>, tensor_kernel<8>}.at(
      std::countr_zero(pass.steps));
  const std::size_t shared = std::min<std::size_t>(std::size_t{pass.padded_k} * pass.steps * 64, 2 * chunk_bytes);
  const unsigned grid = grid_for(gpu, pass.points.n, threads, resident_blocks(kernel, threads, shared));
  return [=, &gpu](const Pass& now) { launch_early(gpu, kernel, grid, threads, shared, now); };
}

}  // namespace kmbench::engine::gpu
