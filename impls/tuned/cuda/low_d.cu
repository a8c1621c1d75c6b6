// Up to four columns, with the points in registers. Few points change cluster in a round, and confirming a label is
// cheaper than finding it: score the point's own centre, and count the centres that come within the error bound of
// that score. Only where the count is more than the own centre itself does the point queue for a full search.
#include "impls/tuned/cuda/relabel.cuh"

namespace kmbench::tuned::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned warps = threads / 32;
constexpr unsigned per_thread = 4;
constexpr unsigned max_centres = 256;

/// A centre's row of the score table: the constant, then -2c.
template <unsigned D>
using Scorer = Pack < float,
      D<4 ? 4 : 8>;

/// A point in the filter's frame.
template <unsigned D>
struct Framed {
  float at[D];
  float q = 0;

  Framed() = default;
  template <class T, class Real>
  __device__ Framed(const T* point, Real scale, const Real* offsets) {
    for (unsigned c = 0; c < D; ++c) {
      at[c] = to_frame<Real>(point[c], scale, offsets[c]);
      q = fmaf(at[c], at[c], q);
    }
  }

  __device__ float score(const Scorer<D>& centre) const {
    float sum = centre.at[0];
    for (unsigned c = 0; c < D; ++c) sum = fmaf(at[c], centre.at[c + 1], sum);
    return sum;
  }
};

template <unsigned D, class T>
struct Assigner {
  using Real = Converter<T>;

  const Pass& pass;
  const T* x;
  const Scorer<D>* table;
  Real scale;
  Real offsets[D];

  /// A bit for each point of the pack that has a rival centre.
  __device__ unsigned contested(std::size_t pack) const {
    const auto values = reinterpret_cast<const Pack<T, per_thread * D>*>(x)[pack];
    const auto labels = static_cast<const Pack<std::uint8_t, per_thread>*>(pass.labels.data)[pack];
    Framed<D> points[per_thread];
    float limits[per_thread];
    unsigned within[per_thread] = {};
    for (unsigned p = 0; p < per_thread; ++p) {
      points[p] = Framed<D>(&values.at[p * D], scale, offsets);
      const Scorer<D> own = table[labels.at[p]];
      limits[p] = pass.bound.rival_limit(points[p].score(own), points[p].q);
    }
#pragma unroll 4
    for (unsigned j = 0; j < pass.k; ++j) {
      const Scorer<D> centre = table[j];
      for (unsigned p = 0; p < per_thread; ++p) within[p] += __float_as_uint(points[p].score(centre) - limits[p]) >> 31;
    }
    unsigned bits = 0;
    for (unsigned p = 0; p < per_thread; ++p) bits |= within[p] != 1 ? 1U << p : 0;
    return bits;
  }

  __device__ void search(bool present, unsigned row, Move* moves, const BlockSums& sums) const {
    const Framed<D> point(x + std::size_t{row} * D, scale, offsets);
    Podium podium = Podium::empty();
#pragma unroll 4
    for (unsigned j = 0; j < pass.k; ++j) {
      const Scorer<D> centre = table[j];
      podium.enter(point.score(centre), j);
    }
    const bool decided = pass.bound.decides(podium.best, podium.second, point.q);
    relabel(pass, x, D, present, row, podium.nearest, decided, moves, sums);
  }
};

template <unsigned D, class T>
__global__ void __launch_bounds__(threads, 4) low_d_kernel(const __grid_constant__ Pass pass, const T* x) {
  extern __shared__ Sum shared_sums[];
  __shared__ Scorer<D> table[max_centres];
  __shared__ unsigned queues[warps][32 * (per_thread + 1)];
  __shared__ Move moves[warps][32];
  if (pass.progress->converged != 0) return;

  Assigner<D, T> assigner{pass, x, table, static_cast<Converter<T>>(pass.scale), {}};
  for (unsigned c = 0; c < D; ++c) assigner.offsets[c] = static_cast<Converter<T>>(pass.offsets[c]);
  if (threadIdx.x < pass.k) {
    for (unsigned c = 0; c <= D; ++c) table[threadIdx.x].at[c] = pass.scores[c * pass.padded_k + threadIdx.x];
  }
  const BlockSums sums(pass, shared_sums);
  __syncthreads();

  const auto n = static_cast<unsigned>(pass.points.n);
  const unsigned packs = (n + per_thread - 1) / per_thread;
  const unsigned step = gridDim.x * threads;
  unsigned* queue = queues[threadIdx.x / 32];
  unsigned queued = 0;
  for (unsigned pack = blockIdx.x * threads + threadIdx.x; pack - lane() < packs; pack += step) {
    unsigned bits = 0;
    if (pack < packs) bits = pass.first ? ~0U : assigner.contested(pack);
    for (unsigned p = 0; p < per_thread; ++p) {
      const unsigned row = pack * per_thread + p;
      const bool joins = (bits >> p & 1) != 0 && row < n;
      const unsigned joining = __ballot_sync(all_lanes, joins);
      if (joins) queue[queued + lanes_before(joining)] = row;
      queued += __popc(joining);
    }
    __syncwarp();
    const bool last = pack - lane() + step >= packs;
    while (queued >= 32 || (last && queued > 0)) {
      const unsigned count = min(queued, 32U);
      queued -= count;
      assigner.search(lane() < count, queue[queued + min(lane(), count - 1)], moves[threadIdx.x / 32], sums);
    }
    __syncwarp();
  }
  sums.finish_round();
}

template <unsigned D, class T>
Assignment assignment(const Pass& pass, const T* x) {
  const std::size_t shared = pass.shared_sum_count() * sizeof(Sum);
  const int resident = resident_blocks(low_d_kernel<D, T>, threads, shared);
  const unsigned grid = grid_for(pass.points.n, threads * per_thread, resident);
  return [=](const Pass& now) { low_d_kernel<D><<<grid, threads, shared>>>(now, x); };
}

}  // namespace

bool suits_low_d(const Pass& pass) { return pass.points.d >= 2 && pass.points.d <= 4 && pass.k <= max_centres; }

Assignment low_d_assignment(const Pass& pass) {
  return pass.points.visit([&](const auto* x) {
    if (pass.points.d == 2) return assignment<2>(pass, x);
    return pass.points.d == 3 ? assignment<3>(pass, x) : assignment<4>(pass, x);
  });
}

}  // namespace kmbench::tuned::gpu
