// The starts that choose rows, with a block for each problem of a stack.
#include <cub/block/block_scan.cuh>

#include "library/core/cuda/warp.cuh"
#include "library/kmeans/greedy.hpp"
#include "library/kmeans/stack/kernels.hpp"

namespace kmbench::engine::gpu::stack {
namespace {

using greedy::draws;
constexpr unsigned threads = greedy::classes;

__device__ bool are_equal(const Points& points, std::size_t one, std::size_t other) {
  for (std::size_t c = 0; c < points.d; ++c) {
    if (cuda::element(points, one * points.d + c) != cuda::element(points, other * points.d + c)) return false;
  }
  return true;
}

/// It is odd, and the same for equal rows.
__device__ unsigned hash_of(const Points& points, std::size_t row) {
  std::uint64_t hash = 0;
  cuda::visit(points, [&](const auto* x) {
    for_values(x + row * points.d, static_cast<unsigned>(points.d), [&](unsigned /*c*/, double value) {
      hash = (hash ^ hash >> 32 ^ static_cast<std::uint64_t>(bits_of(value + 0.0))) * 0x9e3779b97f4a7c15;
    });
  });
  return static_cast<unsigned>(hash >> 32) | 1;
}

/// Shared memory holds a hash for each place, and then the k rows that are chosen.
__global__ __launch_bounds__(threads) void distinct_kernel(const __grid_constant__ Stack stack, const unsigned* places,
                                                           const unsigned* lists, unsigned size) {
  using Scan = cub::BlockScan<unsigned, threads>;
  __shared__ Scan::TempStorage room;
  extern __shared__ unsigned hashes[];
  unsigned* chosen = hashes + size;
  Problem& problem = stack.problems[blockIdx.x];
  size = min(size, problem.n);
  const auto row_at = [&](unsigned at) { return problem.first_row + places[lists[blockIdx.x] + at]; };
  unsigned found = 0;
  for (unsigned first = 0; first < size && found < stack.k; first += threads) {
    const unsigned at = first + threadIdx.x;
    bool is_new = at < size && (stack.weights == nullptr || stack.weights[row_at(at)] != 0);
    const unsigned hash = is_new ? hash_of(stack.points, row_at(at)) : 0;
    if (at < size) hashes[at] = hash;
    __syncthreads();
    for (unsigned earlier = 0; is_new && earlier < at; ++earlier)
      is_new = hashes[earlier] != hash || !are_equal(stack.points, row_at(earlier), row_at(at));
    unsigned before = 0;
    unsigned more = 0;
    Scan(room).ExclusiveSum(is_new ? 1U : 0U, before, more);
    if (is_new && found + before < stack.k) chosen[found + before] = row_at(at);
    found += more;
    __syncthreads();
  }
  if (found < stack.k) {
    problem.is_left = 1;
    return;
  }
  const auto d = static_cast<unsigned>(stack.points.d);
  double* centres = stack.centres + std::size_t{blockIdx.x} * stack.k * d;
  for (unsigned at = threadIdx.x; at < stack.k * d; at += threads)
    centres[at] = cuda::element(stack.points, std::size_t{chosen[at / d]} * d + at % d);
}

/// What greedy seeding keeps for each row.
struct Chances {
  double* shares;
  double* nearest;
  std::uint8_t* nearer;  ///< a bit for each draw that is nearer than `nearest`
};

/// greedy.hpp for a whole block, in which each thread has one class of the rows.
class Seeding {
 public:
  struct Shared {
    cub::BlockScan<double, threads>::TempStorage scan;
    double ends[threads];
    double gains[draws];
    unsigned long long greatest;
    unsigned rows[draws];
    unsigned chosen[greedy::most_steps(greedy::most_centres)];
    double gained[greedy::most_steps(greedy::most_centres)];
  };

  __device__ Seeding(const Stack& stack, const Problem& problem, const Chances& all, Shared& shared, double* drawn)
      : stack_(stack),
        first_(problem.first_row),
        n_(problem.n),
        d_(static_cast<unsigned>(stack.points.d)),
        own_{all.shares + first_, all.nearest + first_, all.nearer + first_},
        shared_(shared),
        drawn_(drawn) {}

  /// Returns false if fewer than k rows have a chance.
  __device__ bool choose(const Random& random, double* centres) {
    double heaviest = 0;
    for (unsigned i = threadIdx.x; i < n_; i += threads) heaviest = fmax(heaviest, weight(i));
    if ((heaviest = block_max(heaviest)) == 0) return false;
    for (unsigned i = threadIdx.x; i < n_; i += threads) {
      own_.shares[i] = weight(i) / heaviest;
      own_.nearest[i] = 1;
    }
    unsigned step = 0;
    for (double greatest = 1, first_total = 0; step < greedy::most_steps(stack_.k); ++step) {
      scale_ = greedy::unit_scale(greatest);
      const double total = add_up_classes();
      if (step == 1) first_total = total / scale_;
      if (total == 0 || (step == stack_.k && !greedy::wants_spares(first_total, total / scale_))) break;
      draw(random, step);
      const unsigned best = step == 0 ? 0 : best_draw();
      if (threadIdx.x == 0) {
        shared_.chosen[step] = shared_.rows[best];
        shared_.gained[step] = step == 0 ? INFINITY : shared_.gains[best] / scale_;
      }
      greatest = take(best, step == 0);
    }
    for (unsigned own = threadIdx.x / 32; own < step; own += threads / 32) {
      const std::size_t j = greedy::rank_of(own, shared_.gained, step);
      for (unsigned c = lane(); c < d_ && j < stack_.k; c += 32)
        centres[j * d_ + c] = cuda::element(stack_.points, std::size_t{first_ + shared_.chosen[own]} * d_ + c);
    }
    return step >= stack_.k;
  }

 private:
  [[nodiscard]] __device__ double weight(unsigned i) const {
    return stack_.weights != nullptr ? stack_.weights[first_ + i] : 1;
  }
  [[nodiscard]] __device__ double units(std::size_t i, double distance) const {
    return floor(own_.shares[i] * distance * scale_);
  }

  __device__ double block_max(double own) {
    if (threadIdx.x == 0) shared_.greatest = 0;
    __syncthreads();
    for (unsigned apart = 1; apart < 32; apart *= 2) own = fmax(own, __shfl_xor_sync(all_lanes, own, apart));
    if (lane() == 0) atomicMax(&shared_.greatest, static_cast<unsigned long long>(bits_of(own + 0.0)));
    __syncthreads();
    return from_bits(static_cast<std::int64_t>(shared_.greatest));
  }

  __device__ double add_up_classes() {
    double total = 0;
    for (unsigned i = threadIdx.x; i < n_; i += threads) total += units(i, own_.nearest[i]);
    cub::BlockScan<double, threads>(shared_.scan).InclusiveSum(total, total);
    shared_.ends[threadIdx.x] = total;
    __syncthreads();
    return shared_.ends[threads - 1];
  }

  __device__ void draw(const Random& random, unsigned step) {
    if (threadIdx.x < draws) {
      shared_.gains[threadIdx.x] = 0;
      shared_.rows[threadIdx.x] = static_cast<unsigned>(greedy::drawn_row(
          random, step * draws + threadIdx.x, shared_.ends, [&](std::size_t i) { return units(i, own_.nearest[i]); }));
    }
    __syncthreads();
    for (unsigned at = threadIdx.x; at < d_ * draws; at += threads)
      drawn_[at] = cuda::element(stack_.points, std::size_t{first_ + shared_.rows[at % draws]} * d_ + at / draws);
    __syncthreads();
  }

  /// Of a row, from `Count` draws.
  template <unsigned Count>
  __device__ Pack<double, Count> measure(unsigned i, unsigned first_draw) const {
    Pack<double, Count> sums{};
    cuda::visit(stack_.points, [&](const auto* x) {
      for_values(x + std::size_t{first_ + i} * d_, d_, [&](unsigned c, double value) {
        const auto others = *reinterpret_cast<const Pack<double, Count>*>(drawn_ + c * draws + first_draw);
        for (unsigned at = 0; at < Count; ++at) sums.at[at] += (value - others.at[at]) * (value - others.at[at]);
      });
    });
    return sums;
  }

  __device__ unsigned best_draw() {
    double gains[draws] = {};
    for (unsigned i = threadIdx.x; i < n_; i += threads) {
      const double nearest = own_.nearest[i];
      const Pack<double, draws> sums = measure<draws>(i, 0);
      unsigned nearer = 0;
      for (unsigned at = 0; at < draws; ++at) {
        gains[at] += units(i, fmax(nearest - sums.at[at], 0.0));
        nearer |= sums.at[at] < nearest ? 1U << at : 0;
      }
      own_.nearer[i] = static_cast<std::uint8_t>(nearer);
    }
    for (unsigned at = 0; at < draws; ++at) {
      const double gain = Lanes{32}.total(gains[at]);
      if (lane() == 0) atomicAdd(&shared_.gains[at], gain);
    }
    __syncthreads();
    return greedy::best_draw(shared_.gains);
  }

  /// Returns the greatest chance that is left.
  __device__ double take(unsigned draw, bool is_first) {
    double greatest = 0;
    for (unsigned i = threadIdx.x; i < n_; i += threads) {
      if (is_first || (own_.nearer[i] >> draw & 1) != 0) own_.nearest[i] = measure<1>(i, draw).at[0];
      greatest = fmax(greatest, own_.shares[i] * own_.nearest[i]);
    }
    return block_max(greatest);
  }

  const Stack& stack_;
  unsigned first_;
  unsigned n_;
  unsigned d_;
  Chances own_;
  Shared& shared_;
  double* drawn_;  ///< [column][draw]
  double scale_ = 1;
};

__global__ __launch_bounds__(threads, 4) void greedy_kernel(const __grid_constant__ Stack stack, const Random random,
                                                            const Chances chances) {
  __shared__ Seeding::Shared shared;
  extern __shared__ double2 drawn[];
  Problem& problem = stack.problems[blockIdx.x];
  if (problem.is_left != 0) return;
  if (!Seeding(stack, problem, chances, shared, reinterpret_cast<double*>(drawn))
           .choose(random, stack.centres + std::size_t{blockIdx.x} * stack.k * stack.points.d))
    problem.is_left = 1;
}

}  // namespace

void queue_distinct_start(Gpu& gpu, const Stack& stack, const unsigned* places, const unsigned* lists, unsigned size) {
  distinct_kernel<<<stack.count, threads, (size + stack.k) * sizeof(unsigned), gpu.stream()>>>(stack, places, lists,
                                                                                               size);
  cuda::check_launch("choosing a batch's starts");
}

void queue_greedy_start(Gpu& gpu, const Stack& stack, const Random& random) {
  cuda::Arrays arrays(gpu);
  const std::size_t n = stack.points.n;
  const Chances chances{arrays.add<double>(n), arrays.add<double>(n), arrays.add<std::uint8_t>(n)};
  greedy_kernel<<<stack.count, threads, stack.points.d * draws * sizeof(double), gpu.stream()>>>(stack, random,
                                                                                                 chances);
  cuda::check_launch("choosing a batch's starts");
}

}  // namespace kmbench::engine::gpu::stack
