// The filter on tensor cores, for up to 128 columns. Each float32 coordinate is split into two float16 halves, and
// three products (high by high, high by low, low by high) give nearly float32's precision at many times its rate. A
// warp holds 32 waking points in registers, and the centres stream past in shared memory.
//
// The bound of filter.hpp changes in the dot product alone. Splitting both factors and leaving out low by low costs
// 12 u N. A tensor core aligns its terms to the largest and truncates them, losing under 2 u of that from each (Fasi,
// Higham, Mikaitis and Pranesh, 2021): (2.2 d + 2) u N, with the small products summed apart. Adding the two sums and
// the constant costs 3 u N. With the rest as before that is under (3.2 d + 28) u N, so gamma = (5 d + 48) u spares as
// much. Below float16's normal range a half is off by up to e = 2^-25 / shrink, and the score by
// e sqrt(5 d N) <= u N + 1.25 d e^2 / u; twice the last term is added to `tiny`.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include "impls/tuned/cuda/verdict.cuh"

namespace kmbench::tuned::gpu {
namespace {

constexpr unsigned threads = 256;  // also the points that a block takes at once
constexpr unsigned most_steps = 8;
constexpr unsigned chunk_bytes = 32 << 10;

/// A warp's points as the matrix instruction takes them. Each group of four lanes holds four points, and each of its
/// lanes four columns in every 16.
template <unsigned Steps>
struct Fragments {
  unsigned high[4][Steps][2];
  unsigned low[4][Steps][2];
  float q[4];

  /// `Width` values come in one load, and must divide d. More than one needs every column to be kept.
  template <unsigned Width, class T>
  __device__ void load(const Pass& pass, const T* __restrict__ x, const unsigned (&rows)[4]) {
    using Real = Converter<T>;
    const auto d = static_cast<unsigned>(pass.points.d);
    const auto scale = static_cast<Real>(pass.scale);
    float values[4][Steps][4];
#pragma unroll
    for (unsigned at = 0; at < 4 * Steps; at += Width) {
      const unsigned column = at / 4 * 16 + lane() % 4 * 4 + at % 4;
      const unsigned c = Width > 1 ? min(column, d - Width) : pass.kept[min(column, pass.width - 1)];
#pragma unroll
      for (unsigned r = 0; r < 4; ++r) {
        const auto raw = *reinterpret_cast<const Pack<T, Width>*>(x + std::size_t{rows[r]} * d + c);
#pragma unroll
        for (unsigned w = 0; w < Width; ++w) {
          const float value = to_frame<Real>(raw.at[w], scale, static_cast<Real>(pass.offsets[c + w]));
          values[r][at / 4][at % 4 + w] = column < pass.width ? value : 0;
        }
      }
    }
#pragma unroll
    for (unsigned r = 0; r < 4; ++r) {
      q[r] = 0;
#pragma unroll
      for (unsigned pair = 0; pair < 2 * Steps; ++pair) {
        const float a = values[r][pair / 2][pair % 2 * 2];
        const float b = values[r][pair / 2][pair % 2 * 2 + 1];
        q[r] = fmaf(a, a, fmaf(b, b, q[r]));
        const __half2 upper = __floats2half2_rn(a * pass.shrink, b * pass.shrink);
        const __half2 lower =
            __floats2half2_rn(fmaf(a, pass.shrink, -__low2float(upper)), fmaf(b, pass.shrink, -__high2float(upper)));
        memcpy(&high[r][pair / 2][pair % 2], &upper, sizeof upper);
        memcpy(&low[r][pair / 2][pair % 2], &lower, sizeof lower);
      }
    }
  }
};

/// Adds 16 points by 8 centres over 16 columns.
__device__ void multiply(float (&sums)[4], const unsigned (&top)[2], const unsigned (&bottom)[2], unsigned left,
                         unsigned right) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(top[0]), "r"(bottom[0]), "r"(top[1]), "r"(bottom[1]), "r"(left), "r"(right));
#endif
}

/// Against the eight centres from `first` on, of which each lane gets two.
template <unsigned Steps, class Ranking>
__device__ void score(const Pass& pass, const Fragments<Steps>& points, const uint4* halves, unsigned first, float grow,
                      Ranking (&podiums)[4]) {
  float large[2][4] = {};
  float small[2][4] = {};
#pragma unroll
  for (unsigned step = 0; step < Steps; ++step) {
    const uint4 centres = halves[step * 32 + lane()];
#pragma unroll
    for (unsigned m = 0; m < 2; ++m) {
      multiply(small[m], points.low[2 * m][step], points.low[2 * m + 1][step], centres.x, centres.y);
      multiply(large[m], points.high[2 * m][step], points.high[2 * m + 1][step], centres.x, centres.y);
      multiply(small[m], points.high[2 * m][step], points.high[2 * m + 1][step], centres.z, centres.w);
    }
  }
  const unsigned j = first + lane() % 4 * 2;
  const auto constants = *reinterpret_cast<const Pack<float, 2>*>(pass.scores + j);
#pragma unroll
  for (unsigned at = 0; at < 8; ++at) {
    podiums[at / 2].enter(fmaf(large[at / 4][at % 4] + small[at / 4][at % 4], grow, constants.at[at % 2]), j + at % 2);
  }
}

template <class Ranking>
__device__ Ranking from_lane(const Ranking& own, unsigned apart) {
  const auto other = [=](auto value) { return __shfl_xor_sync(all_lanes, value, apart); };
  return {other(own.best), other(own.second), other(own.third), other(own.nearest), other(own.runner_up)};
}

template <unsigned Steps>
__global__ void __launch_bounds__(threads, Steps == 8   ? 1
                                           : Steps == 1 ? 3
                                                        : 2) tensor_kernel(const __grid_constant__ Pass pass) {
  using Ranking = Podium<Steps >= 4>;
  constexpr unsigned group_size = Steps * 32;
  constexpr unsigned chunk_groups = chunk_bytes / sizeof(uint4) / group_size;
  extern __shared__ uint4 chunks[];
  wait_for_earlier_kernels();
  const unsigned count = awake_count(pass);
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
    const unsigned row = awake_row(pass, min(tile + threadIdx.x, count - 1));
    const unsigned old = pass.first ? 0 : cuda::get_label(pass.labels, row);
    unsigned rows[4];
    for (unsigned r = 0; r < 4; ++r) rows[r] = __shfl_sync(all_lanes, row, r, 4);
    Fragments<Steps> points;
    cuda::visit(pass.points, [&](const auto* x) {
      if constexpr (std::is_same_v<decltype(x), const float*>) {
        if (pass.width == pass.points.d && pass.width % 4 == 0) return points.template load<4>(pass, x, rows);
        if (pass.width == pass.points.d && pass.width % 2 == 0) return points.template load<2>(pass, x, rows);
      }
      points.template load<1>(pass, x, rows);
    });

    Ranking podiums[4] = {Ranking::empty(), Ranking::empty(), Ranking::empty(), Ranking::empty()};
    for (unsigned first = 0; first < groups; first += chunk_groups) {
      if (fetches) {
        __pipeline_wait_prior(0);
        __syncthreads();
        request(first + chunk_groups);
      }
#pragma unroll 2
      for (unsigned group = first; group < min(groups, first + chunk_groups); ++group)
        score(pass, points, chunk_for(group), group * 8, grow, podiums);
    }

    Ranking own = Ranking::empty();
    float q = 0;
#pragma unroll
    for (unsigned r = 0; r < 4; ++r) {
      for (unsigned apart = 1; apart < 4; apart *= 2) {
        podiums[r].merge(from_lane(podiums[r], apart));
        points.q[r] += __shfl_xor_sync(all_lanes, points.q[r], apart);
      }
      if (lane() % 4 != r) continue;
      own = podiums[r];
      q = points.q[r];
    }
    record(pass, tile + threadIdx.x < count, row, old, own, q);
  }
}

}  // namespace

void choose_tensor_cores(Pass& pass, const KMeansJob& job, const FilterFrame& frame,
                         std::span<const ColumnRange> columns) {
  const std::size_t d = job.points.d;
  cudaFuncAttributes built{};
  cuda::check(cudaFuncGetAttributes(&built, tensor_kernel<1>), "asking about a kernel");
  if (built.ptxVersion < 80 || pass.width > 16 * most_steps || std::isinf(frame.bound.tiny)) return;

  const auto framed = [&](double value, std::size_t c) { return std::abs(value * frame.scale - frame.offsets[c]); };
  std::vector<double> centres(job.k());
  double reach = 0x1p-20;
  for (const std::size_t c : frame.kept)
    reach = std::max({reach, framed(columns[c].min, c), framed(columns[c].max, c)});
  for (std::size_t j = 0; j < centres.size(); ++j) {
    double farthest = 0;
    for (const std::size_t c : frame.kept) farthest = std::max(farthest, framed(job.start[j * d + c], c));
    centres[j] = farthest;
  }
  std::ranges::sort(centres);
  // A mean can fall outside its points' range, by its rounding or its truncation.
  reach = std::max(reach, centres.back()) + 0x1p-10 + (job.integer_centroids ? frame.scale : 0);
  // Beside a far outlier float16 could tell none of the other points apart.
  if (centres.size() > 2 && centres[centres.size() / 2] < 0x1p-16 * reach) return;

  pass.steps = std::bit_ceil(cuda::blocks_for(pass.width, 16));
  pass.shrink = std::ldexp(1.0F, 13 - std::ilogb(reach));
  const float half_error = 0x1p-25F / pass.shrink;
  pass.bound = {static_cast<float>(5 * pass.width + 48) * 0x1p-24F,
                frame.bound.tiny + 3 * static_cast<float>(d) * half_error * half_error * 0x1p24F};
}

Filter tensor_filter(const Pass& pass) {
  const auto kernel = std::array{tensor_kernel<1>, tensor_kernel<2>, tensor_kernel<4>, tensor_kernel<8>}.at(
      std::countr_zero(pass.steps));
  const std::size_t shared = std::min<std::size_t>(std::size_t{pass.padded_k} * pass.steps * 64, 2 * chunk_bytes);
  const unsigned grid = grid_for(pass.points.n, threads, resident_blocks(kernel, threads, shared));
  return [=](const Pass& now) { launch_early(kernel, grid, threads, shared, now); };
}

}  // namespace kmbench::tuned::gpu
