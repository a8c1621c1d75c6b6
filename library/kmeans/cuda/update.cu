// The end of a round on the GPU: the means, the decision to go on, and what relocation needs.
#include <cub/device/device_radix_sort.cuh>

#include "library/core/cuda/device_points.hpp"
#include "library/kmeans/cuda/passes.hpp"
#include "library/kmeans/cuda/rules.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 128;

/// Marks the empty clusters, or with no marks asks for their relocation.
__global__ void empty_kernel(const __grid_constant__ Update update, std::uint8_t* marks) {
  wait_for_earlier_kernels();
  const std::size_t j = cuda::thread_index();
  if (j >= update.k || (marks == nullptr && update.state.progress->next != Next::round)) return;
  const bool empty = update.state.shape.mass(update.sums_of(j)) == 0;
  if (marks != nullptr) marks[j] = empty ? 1 : 0;
  if (marks == nullptr && empty) update.state.progress->next = Next::relocation;
}

constexpr unsigned most_team_threads = 512;

/// A block that shares out a centre's columns, for `Rules::move`.
struct WholeBlock {
  template <class Term>
  [[nodiscard]] __device__ double sum(std::size_t d, bool in_order, const Term& term) const {
    __shared__ double terms[most_team_threads];
    double total = 0;
    for (std::size_t first = 0; first < d; first += blockDim.x) {
      const double own = first + threadIdx.x < d ? term(first + threadIdx.x) : 0;
      __syncthreads();
      terms[threadIdx.x] = own;
      __syncthreads();
      if (threadIdx.x >= 32) continue;
#pragma unroll 8
      for (unsigned at = in_order ? 0 : lane(); at < blockDim.x; at += in_order ? 1 : 32) total += terms[at];
    }
    for (unsigned apart = 1; !in_order && apart < 32; apart *= 2) total += __shfl_xor_sync(all_lanes, total, apart);
    __syncthreads();
    if (threadIdx.x == 0) terms[0] = total;
    __syncthreads();
    return terms[0];
  }

  [[nodiscard]] __device__ static bool any(bool yes) { return __syncthreads_or(yes) != 0; }
};

/// A thread or a block for each centre.
template <class Team>
__global__ __launch_bounds__(most_team_threads) void update_kernel(const __grid_constant__ Update update) {
  constexpr bool alone = std::is_same_v<Team, Alone>;
  wait_for_earlier_kernels();
  const RoundState& state = update.state;
  if (state.progress->next != Next::round) return;
  for (std::size_t j = alone ? cuda::thread_index() : blockIdx.x; j < update.k;
       j += alone ? cuda::thread_count() : gridDim.x) {
    const double move = update.move(j, Team());
    if constexpr (!alone) __syncthreads();
    if (!alone && threadIdx.x != 0) continue;
    state.moves[j] = move;
    if (state.touched != nullptr) state.touched[j] = 0;
  }
  if (is_last_block(state.blocks_done))
    close_round<true>(update.rules, *state.progress, state.moves, update.k, update.none_to_take);
}

__global__ void change_kernel(unsigned long long* sums, const SumChange* changes, std::size_t count) {
  if (const std::size_t at = cuda::thread_index(); at < count) atomicAdd(sums + changes[at].at, changes[at].amount);
}

/// Numbers the rows, and gives a negative distance to those that may not be taken.
__global__ void candidates_kernel(const LabelledPiece piece, const double* weights, const Rules rules,
                                  double* distances, unsigned* rows) {
  const std::size_t i = cuda::thread_index();
  if (i >= piece.points.n) return;
  const std::size_t d = piece.points.d;
  const double* centre = piece.centres + cuda::get_label(piece.labels, i) * d;
  const double weight = weights != nullptr ? weights[i] : 1;
  if (!cuda::visit(piece.points,
                   [&](const auto* x) { return rules.may_take(x + i * d, centre, d, weight, distances[i]); }))
    distances[i] = -1;
  rows[i] = static_cast<unsigned>(i);
}

__global__ void describe_kernel(const Labels labels, const double* weights, const double* distances,
                                const unsigned* rows, std::size_t count, KeyedRow* found) {
  const std::size_t at = cuda::thread_index();
  if (at >= count) return;
  const std::size_t i = rows[at];
  found[at] = {-distances[at], i, cuda::get_label(labels, i), weights != nullptr ? weights[i] : 1, distances[at]};
}

}  // namespace

void queue_update(Gpu& gpu, const Update& update) {
  if (update.stops_for_empty)
    launch_early(gpu, empty_kernel, cuda::blocks_for(update.k, threads), threads, 0, update, nullptr);
  const std::size_t d = update.state.shape.d;
  const unsigned alone = update.k > 8192 ? most_team_threads : threads;
  if (d <= 4) return launch_early(gpu, update_kernel<Alone>, grid_for(gpu, update.k, alone, 8), alone, 0, update);
  // Many centres fill the card with smaller blocks.
  const unsigned team = std::min(32 * cuda::blocks_for(d, 32), update.k < 512 ? most_team_threads : threads);
  launch_early(gpu, update_kernel<WholeBlock>, grid_for(gpu, update.k, 1, 32), team, 0, update);
}

void queue_changes(Gpu& gpu, std::uint64_t* sums, std::span<const SumChange> changes) {
  if (changes.empty()) return;
  const cuda::Array<SumChange> copy(gpu, changes);
  change_kernel<<<cuda::blocks_for(changes.size(), threads), threads, 0, gpu.stream()>>>(
      reinterpret_cast<unsigned long long*>(sums), copy.get(), changes.size());
  cuda::check_launch("relocating points");
}

std::vector<std::size_t> empty_clusters(Gpu& gpu, const SumShape& shape, const std::uint64_t* sums, std::size_t k) {
  Update update{};
  update.k = k;
  update.state.shape = shape;
  update.state.sums = const_cast<std::uint64_t*>(sums);
  const cuda::Array<std::uint8_t> marks(gpu, k);
  launch_early(gpu, empty_kernel, cuda::blocks_for(k, threads), threads, 0, update, marks.get());
  std::vector<std::uint8_t> marked(k);
  gpu.download({{marked.data(), marks.get(), k}});
  std::vector<std::size_t> empty;
  for (std::size_t j = 0; j < k; ++j) {
    if (marked[j] != 0) empty.push_back(j);
  }
  return empty;
}

// The sort is stable, so a tie goes to the lowest row.
std::vector<KeyedRow> farthest(Gpu& gpu, const LabelledPiece& piece, const double* weights, const Rules& rules,
                               std::size_t count) {
  const std::size_t n = piece.points.n;
  cuda::Arrays arrays(gpu);
  cub::DoubleBuffer<double> distances(arrays.add<double>(n), arrays.add<double>(n));
  cub::DoubleBuffer<unsigned> rows(arrays.add<unsigned>(n), arrays.add<unsigned>(n));
  queue_distances(gpu, piece.points, piece.centres, piece.labels, true, distances.Current());
  candidates_kernel<<<cuda::blocks_for(n, threads), threads, 0, gpu.stream()>>>(piece, weights, rules,
                                                                                distances.Current(), rows.Current());
  cuda::with_workspace(gpu, "sorting", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairsDescending(workspace, bytes, distances, rows, static_cast<int>(n), 0, 64,
                                                     gpu.stream());
  });
  std::vector<KeyedRow> found(std::min(count, n));
  auto* described = arrays.add<KeyedRow>(found.size());
  describe_kernel<<<cuda::blocks_for(found.size(), threads), threads, 0, gpu.stream()>>>(
      piece.labels, weights, distances.Current(), rows.Current(), found.size(), described);
  cuda::check_launch("finding the farthest points");
  gpu.download({{found.data(), described, found.size() * sizeof(KeyedRow)}});
  std::erase_if(found, [](const KeyedRow& row) { return row.distance < 0; });
  return found;
}

}  // namespace kmbench::engine::gpu
