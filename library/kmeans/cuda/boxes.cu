// All the rounds of boxes.cuh in one kernel, with one block on each multiprocessor and one grid-wide barrier a round.
// Every block works out the new centres for itself, so they never leave shared memory.
//
// Blocks add their changes to two global tables in turn. The total is this round's table plus the other as it stood a
// round ago, so a block that runs ahead writes only to the table that the slower ones are not reading.
#include <cooperative_groups.h>

#include "library/core/mean.hpp"
#include "library/kmeans/cuda/box.cuh"
#include "library/kmeans/means.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 1024;
constexpr int rounds_between_reports = 32;
constexpr unsigned warps = threads / 32;
constexpr std::size_t fixed_shared_bytes = warps * queue_size * sizeof(RowMove) + (threads + 256) * sizeof(unsigned);

struct Outcome {
  int rounds;
  bool converged;
};

struct Rounds {
  double* centres;
  Sum* tables;
  int most;
  bool first;
  bool one_pass;  ///< stop after adding to the first table, and leave the rest to the host
  Outcome* outcome;
};

std::size_t shared_bytes(std::size_t k, std::size_t d, std::size_t stride) {
  return k * (std::bit_ceil(d + 1) * sizeof(float) + d * sizeof(double) + 2 * stride * sizeof(Sum));
}

template <unsigned D>
__device__ Scorer<D> scorer_for(const BoxJob& job, const double* centre) {
  Scorer<D> scorer{};
  double norm = 0;
  for (unsigned c = 0; c < D; ++c) {
    const float coordinate = to_frame(centre[c], job.scale, job.offsets[c]);
    norm += static_cast<double>(coordinate) * coordinate;
    scorer.at[c + 1] = -2 * coordinate;
  }
  scorer.at[0] = job.bound.constant(norm);
  return scorer;
}

/// Groups of lanes look at a box each, and the warps then share out those that need them. With a box for each warp the
/// look would only delay. `count` must be 0 and visible to all.
template <class Round>
__device__ void assign_all(Round round, unsigned& count) {
  __shared__ unsigned open[threads];
  const unsigned boxes = (round.job.n + box_rows - 1) / box_rows;
  const bool looks = !round.first && boxes > gridDim.x * warps;
  const unsigned shift = round.job.look_shift;
  for (unsigned first = blockIdx.x;;) {
    const unsigned own = first + (threadIdx.x >> shift) * gridDim.x;
    if (__any_sync(all_lanes, own < boxes) != 0) {
      const bool unchanged = looks && round.is_unchanged(own < boxes ? own : first, 1U << shift);
      const bool opens = own < boxes && !unchanged && (threadIdx.x & ((1U << shift) - 1)) == 0;
      if (const unsigned place = append(&count, opens); opens) open[place] = own;
    }
    __syncthreads();
    const unsigned length = uniform(count);
    for (unsigned at = uniform(threadIdx.x / 32); at < length; at += warps) round.assign(uniform(open[at]));
    first += gridDim.x * (threads >> shift);
    if (first >= boxes) break;
    __syncthreads();
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
  }
  if (round.mover.queued != 0) round.mover.drain();
}

template <unsigned D, class T, bool Weighted>
__global__ void __launch_bounds__(threads, 1) rounds_kernel(const __grid_constant__ BoxJob job, const Rounds rounds) {
  extern __shared__ Pack<float, 4> memory[];
  __shared__ RowMove queues[warps][queue_size];
  __shared__ unsigned open_count;
  const unsigned count = job.k * job.stride;
  auto* table = reinterpret_cast<Scorer<D>*>(memory);
  auto* centres = reinterpret_cast<double*>(table + job.k);
  auto* sums = reinterpret_cast<Sum*>(centres + job.k * D);
  Sum* other_table = sums + count;
#pragma unroll 1
  for (unsigned at = threadIdx.x; at < job.k * D; at += threads) centres[at] = rounds.centres[at];
#pragma unroll 1
  for (unsigned at = threadIdx.x; at < count; at += threads) other_table[at] = 0;
  __syncthreads();

  Outcome outcome{0, false};
  while (!outcome.converged) {
    if (threadIdx.x < job.k) table[threadIdx.x] = scorer_for<D>(job, centres + threadIdx.x * D);
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < count; at += threads) sums[at] = 0;
    if (threadIdx.x == 0) open_count = 0;
    __syncthreads();
    const bool first = rounds.first && outcome.rounds == 0;
    const BoxMoves<D, T, Weighted> mover{job, sums, first, queues[threadIdx.x / 32]};
    assign_all(BoxRound<D, T, Weighted>{job, centres, table, first, outcome.rounds < rounds.most, mover}, open_count);
    if (outcome.rounds == rounds.most) break;
    __syncthreads();
    Sum* this_table = rounds.tables + outcome.rounds % 2 * count;
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < count; at += threads) {
      if (sums[at] != 0) atomicAdd(this_table + at, sums[at]);
    }
    if (Weighted || rounds.one_pass) return;
    cooperative_groups::this_grid().sync();

#pragma unroll 1
    for (unsigned at = threadIdx.x; at < count; at += threads) {
      const Sum now = __ldcg(this_table + at);
      sums[at] = now + other_table[at];
      other_table[at] = now;
    }
    __syncthreads();
    bool moved = false;
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < job.k * D; at += threads) {
      const auto* limbs = reinterpret_cast<const std::int64_t*>(sums + at / D * job.stride);
      moved |= move_to_mean(centres[at], round_limbs(limbs + at % D, D, job.shape.format, job.bases[at % D]),
                            limbs[job.stride - 1], job.integer_centroids);
    }
    outcome = {outcome.rounds + 1, __syncthreads_or(moved) == 0};
  }
  if (blockIdx.x != 0 || outcome.rounds == 0) return;
#pragma unroll 1
  for (unsigned at = threadIdx.x; at < job.k * D; at += threads) rounds.centres[at] = centres[at];
  if (threadIdx.x == 0) *rounds.outcome = outcome;
}

void launch(const Gpu& gpu, const Rows& rows, std::size_t d, BoxJob job, Rounds rounds) {
  const auto kernel = Points{nullptr, rows.type}.visit([&](const auto* typed) {
    using T = Stored<Pointee<decltype(typed)>>;
    if (job.weights != nullptr)
      return std::array{rounds_kernel<2, T, true>, rounds_kernel<3, T, true>, rounds_kernel<4, T, true>}.at(d - 2);
    return std::array{rounds_kernel<2, T, false>, rounds_kernel<3, T, false>, rounds_kernel<4, T, false>}.at(d - 2);
  });
  const std::size_t shared = shared_bytes(job.k, d, job.stride);
  if (shared + fixed_shared_bytes > (48 << 10)) allow_shared(kernel, shared);
  const unsigned blocks = grid_for(gpu, job.n, 4 * box_rows, 1);
  const unsigned boxes_each = cuda::blocks_for(job.n, std::size_t{blocks} * box_rows);
  job.look_shift = std::bit_width(std::clamp(threads / boxes_each, 1U, 32U)) - 1;
  void* arguments[] = {&job, &rounds};
  // Before CUDA 12.6 the typed overload takes no function pointer.
  const auto* untyped = reinterpret_cast<const void*>(kernel);
  cuda::check(cudaLaunchCooperativeKernel(untyped, blocks, threads, arguments, shared, gpu.stream()), "the rounds");
}

/// For ranks or options: one launch a round, with the sums added up and the means taken on the host.
void run_by_host(const Job& job, const Rows& rows, const BoxJob& boxes, Rounds rounds, KMeansAnswer& answer) {
  Gpu& gpu = gpu_of(job);
  const SumLayout layout = job.sum_layout();
  Means means(job, layout);
  std::vector<double> centres(job.start.begin(), job.start.end());
  std::vector<std::uint64_t> totals(job.k() * boxes.stride);
  rounds.one_pass = true;
  for (; !answer.converged; rounds.first = false) {
    rounds.most = job.round_limit() - answer.iterations;
    launch(gpu, rows, job.points.d, boxes, rounds);
    if (rounds.most == 0) return;
    gpu.download({{totals.data(), rounds.tables, totals.size() * sizeof(Sum)}});
    if (job.ranks != nullptr) job.ranks->add(std::span(totals));
    answer.converged = !means.move_all(totals.data(), centres, ++answer.iterations);
    gpu.upload({{rounds.centres, centres.data(), centres.size() * sizeof(double)}});
    job.report(answer.iterations);
  }
}

/// A kernel cannot be interrupted, so a caller who watches gets several. Each starts afresh from the last one's
/// centres.
void run_watched(const Job& job, const Rows& rows, const BoxJob& boxes, Rounds rounds, cuda::Array<Sum>& tables,
                 KMeansAnswer& answer) {
  const Gpu& gpu = gpu_of(job);
  do {
    rounds.most = std::min(rounds_between_reports, job.max_iter - answer.iterations);
    *rounds.outcome = {0, false};
    launch(gpu, rows, job.points.d, boxes, rounds);
    tables.zero();
    gpu.synchronize();
    answer.iterations += rounds.outcome->rounds;
    answer.converged = rounds.outcome->converged;
    job.report(answer.iterations);
  } while (!answer.converged && answer.iterations < job.max_iter);
}

}  // namespace

bool fits_boxes(const Job& job) {
  const Gpu& gpu = gpu_of(job);
  if (gpu.properties().cooperativeLaunch == 0) return false;
  const SumLayout layout = job.sum_layout();
  return layout.stride() <= most_box_stride &&
         shared_bytes(job.k(), job.points.d, layout.stride()) + fixed_shared_bytes <=
             gpu.properties().sharedMemPerBlockOptin;
}

void cluster_rows(const Job& job, const Rows& rows, const std::function<void()>& then, KMeansAnswer& answer) {
  const SumLayout layout = job.sum_layout();
  const FilterFrame frame(job, job.columns);
  const Gpu& gpu = gpu_of(job);
  const cuda::Array<Box> boxes(gpu, cuda::blocks_for(rows.n, box_rows));
  const cuda::Array<int> owners(gpu, boxes.size());
  cuda::Array<Sum> tables(gpu, 2 * job.k() * layout.stride());
  tables.zero();
  BoxJob box_job{};
  box_job.rows = rows.values.get();
  box_job.labels = rows.labels.get();
  box_job.boxes = boxes.get();
  box_job.owners = owners.get();
  box_job.n = static_cast<unsigned>(rows.n);
  box_job.k = static_cast<unsigned>(job.k());
  box_job.counted = rows.counted;
  box_job.weights = rows.weights.get();
  box_job.integer_centroids = job.integer_centroids;
  box_job.scale = frame.scale;
  box_job.bound = frame.bound;
  box_job.shape = static_cast<const SumShape&>(layout);
  box_job.stride = static_cast<unsigned>(layout.stride());
  std::ranges::copy(frame.offsets, box_job.offsets);
  std::ranges::copy(layout.bases, box_job.bases);
  std::ranges::copy(layout.anchors, box_job.anchors);

  const Rounds rounds{answer.centres.data(), tables.get(), job.max_iter, true, false, gpu.mailbox<Outcome>()};
  *rounds.outcome = {0, false};
  const bool by_host = job.ranks != nullptr || job.has_options();
  const bool watched = job.context->is_watched(job.max_iter * (1e-5 + 1e-10 * static_cast<double>(rows.n)));
  if (by_host) {
    run_by_host(job, rows, box_job, rounds, answer);
  } else if (watched) {
    run_watched(job, rows, box_job, rounds, tables, answer);
  } else {
    launch(gpu, rows, job.points.d, box_job, rounds);
  }
  then();
  cuda::check_launch("placing the labels");
  gpu.synchronize();
  if (by_host || watched) return;
  answer.iterations = rounds.outcome->rounds;
  answer.converged = rounds.outcome->converged;
}

}  // namespace kmbench::engine::gpu
