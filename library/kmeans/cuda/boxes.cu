// All the rounds of boxes.cuh in one kernel, with one block on each multiprocessor and one grid-wide barrier a round.
// Every block works out the new centres for itself, so they never leave shared memory.
//
// Blocks add their changes to two global tables in turn, of which the first is the driver's. The total is this round's
// table plus the other as it stood a round ago, so a block that runs ahead writes only to the table that the slower
// ones are not reading.
#include <cooperative_groups.h>

#include "library/core/native_types.hpp"
#include "library/kmeans/cuda/box.cuh"
#include "library/kmeans/cuda/rules.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 1024;
constexpr unsigned warps = threads / 32;
constexpr std::size_t fixed_shared_bytes = warps * queue_size * sizeof(RowMove) + (threads + 256) * sizeof(unsigned);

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

/// For the whole block: moves the centres, and says what follows.
template <unsigned D>
__device__ void end_round(const BoxJob& job, const Rules& rules, const Sum* sums, double* centres, double* moves,
                          Progress& progress) {
  if (const unsigned j = threadIdx.x; j < job.k) {
    moves[j] = rules.move<true>({D, job.shape.format}, job.bases,
                                reinterpret_cast<const std::int64_t*>(sums + j * job.stride), centres + j * D, Alone());
  }
  __syncthreads();
  close_round(rules, progress, moves, job.k);
}

/// The second table holds zeros between launches.
template <unsigned D, class T, bool Weighted>
__global__ void __launch_bounds__(threads, 1)
    rounds_kernel(const __grid_constant__ BoxJob job, const __grid_constant__ FusedRounds rounds, Sum* second_table) {
  extern __shared__ Pack<float, 4> memory[];
  __shared__ union {
    RowMove queues[warps][queue_size];
    double moves[most_box_centres];
  } room;
  __shared__ unsigned open_count;
  __shared__ Shared<Progress> progress;
  const unsigned count = job.k * job.stride;
  auto* table = reinterpret_cast<Scorer<D>*>(memory);
  auto* centres = reinterpret_cast<double*>(table + job.k);
  auto* sums = reinterpret_cast<Sum*>(centres + job.k * D);
  Sum* other_table = sums + count;
  auto* first_table = reinterpret_cast<Sum*>(rounds.state.sums);
#pragma unroll 1
  for (unsigned at = threadIdx.x; at < job.k * D; at += threads) centres[at] = rounds.state.centres[at];
#pragma unroll 1
  for (unsigned at = threadIdx.x; at < count; at += threads) other_table[at] = 0;
  if (!rounds.begin(progress.value)) return;

  bool left_open = false;
  for (int made = 0; progress.value.next != Next::nothing; ++made) {
    if (threadIdx.x < job.k) table[threadIdx.x] = scorer_for<D>(job, centres + threadIdx.x * D);
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < count; at += threads) sums[at] = 0;
    if (threadIdx.x == 0) open_count = 0;
    __syncthreads();
    const bool first = rounds.step.first && made == 0;
    const bool summing = progress.value.next == Next::round;
    const BoxMoves<D, T, Weighted> mover{job, sums, first, room.queues[threadIdx.x / 32]};
    assign_all(BoxRound<D, T, Weighted>{job, centres, table, first, summing, mover}, open_count);
    if (!summing && made == 0) return;
    if (!summing) break;
    __syncthreads();

    Sum* this_table = made % 2 == 0 ? first_table : second_table;
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < count; at += threads) {
      if (sums[at] != 0) atomicAdd(this_table + at, sums[at]);
    }
    if (Weighted || rounds.step.closes == 0) return;
    cooperative_groups::this_grid().sync();
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < count; at += threads) {
      const Sum now = __ldcg(this_table + at);
      sums[at] = now + other_table[at];
      other_table[at] = now;
    }
    __syncthreads();
    left_open = rounds.is_left_open(made, threadIdx.x < job.k && sums[(threadIdx.x + 1) * job.stride - 1] == 0);
    if (left_open) break;
    end_round<D>(job, rounds.rules, sums, centres, room.moves, progress.value);
  }

  if (left_open) cooperative_groups::this_grid().sync();
  if (blockIdx.x != 0) return;
#pragma unroll 1
  for (unsigned at = threadIdx.x; left_open && at < count; at += threads) {
    first_table[at] = sums[at];
    second_table[at] = 0;
  }
#pragma unroll 1
  for (unsigned at = threadIdx.x; at < job.k * D; at += threads) rounds.state.centres[at] = centres[at];
  if (threadIdx.x == 0)
    *rounds.state.progress = {progress.value.rounds, left_open ? Next::round : Next::nothing, progress.value.converged};
}

std::size_t stride_of(const Job& job) { return job.layout != nullptr ? job.layout->stride() : 1; }

class BoxAssigner final : public Assigner {
 public:
  BoxAssigner(const Job& job, Rows rows, PlaceLabels place)
      : job_(job),
        gpu_(gpu_of(job)),
        rows_(std::move(rows)),
        place_(std::move(place)),
        arrays_(gpu_),
        blocks_(grid_for(gpu_, rows_.n, 4 * box_rows, 1)),
        second_table_(arrays_.add<Sum>(job.k * stride_of(job), true)) {
    const FilterFrame frame = job.frame(false);
    const unsigned boxes = cuda::blocks_for(rows_.n, box_rows);
    boxes_.rows = rows_.values.get();
    boxes_.labels = rows_.labels.get();
    boxes_.boxes = arrays_.add<Box>(boxes);
    boxes_.owners = arrays_.add<int>(boxes);
    boxes_.n = static_cast<unsigned>(rows_.n);
    boxes_.k = static_cast<unsigned>(job.k);
    boxes_.look_shift = std::bit_width(std::clamp(threads / cuda::blocks_for(boxes, blocks_), 1U, 32U)) - 1;
    boxes_.counted = rows_.counted;
    boxes_.weights = rows_.weights.get();
    boxes_.scale = frame.scale;
    boxes_.bound = frame.bound;
    boxes_.shape = job.state.shape;
    boxes_.stride = static_cast<unsigned>(stride_of(job));
    std::ranges::copy(frame.offsets, boxes_.offsets);
    if (job.layout == nullptr) return;
    std::ranges::copy(job.layout->bases, boxes_.bases);
    std::ranges::copy(job.layout->anchors, boxes_.anchors);
  }

  void assign(const Step& step) override {
    const std::size_t d = job_.points.d;
    const auto kernel = visit_native(Points{nullptr, rows_.type}, [&](const auto* typed) {
      using T = Stored<Pointee<decltype(typed)>>;
      if (boxes_.weights != nullptr)
        return std::array{rounds_kernel<2, T, true>, rounds_kernel<3, T, true>, rounds_kernel<4, T, true>}.at(d - 2);
      return std::array{rounds_kernel<2, T, false>, rounds_kernel<3, T, false>, rounds_kernel<4, T, false>}.at(d - 2);
    });
    const std::size_t shared = shared_bytes(job_.k, d, boxes_.stride);
    allow_shared(kernel, shared);
    FusedRounds rounds{job_.rules, step, job_.state};
    void* arguments[] = {&boxes_, &rounds, &second_table_};
    // Before CUDA 12.6 the typed overload takes no function pointer.
    const auto* untyped = reinterpret_cast<const void*>(kernel);
    cuda::check(cudaLaunchCooperativeKernel(untyped, blocks_, threads, arguments, shared, gpu_.stream()), "the rounds");
  }

  void write_labels() override {
    place_(rows_);
    cuda::check_launch("placing the labels");
  }

  [[nodiscard]] Traits traits() const override {
    return {8, 1e-5 + 1e-10 * static_cast<double>(rows_.n), /*fuses=*/true};
  }

 private:
  const Job& job_;
  const Gpu& gpu_;
  Rows rows_;
  PlaceLabels place_;
  cuda::Arrays arrays_;
  unsigned blocks_;
  Sum* second_table_;
  BoxJob boxes_{};
};

}  // namespace

bool fits_boxes(const Job& job) {
  const cudaDeviceProp& card = gpu_of(job).properties();
  return card.cooperativeLaunch != 0 && stride_of(job) <= most_box_stride &&
         shared_bytes(job.k, job.points.d, stride_of(job)) + fixed_shared_bytes <= card.sharedMemPerBlockOptin;
}

std::unique_ptr<Assigner> box_assigner(const Job& job, Rows rows, PlaceLabels place) {
  return std::make_unique<BoxAssigner>(job, std::move(rows), std::move(place));
}

}  // namespace kmbench::engine::gpu
