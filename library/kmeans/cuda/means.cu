#include "library/core/cuda/launch.cuh"
#include "library/core/unit_length.hpp"
#include "library/kmeans/cuda/means.hpp"
#include "library/kmeans/means.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 128;

struct MeanRules {
  SumShape sums;
  const int* bases;
  bool integer_centroids;
  bool cosine;
  bool measures;
};

/// For a whole block: the sum of term(column), in column order, in the first thread.
template <class Term>
__device__ double add_columns(std::size_t d, const Term& term) {
  __shared__ double terms[threads];
  double sum = 0;
  for (std::size_t c = threadIdx.x; c - threadIdx.x < d; c += threads) {
    terms[threadIdx.x] = c < d ? term(c) : 0;
    __syncthreads();
    if (threadIdx.x == 0) {
#pragma unroll 16
      for (const double own : terms) sum += own;
    }
    __syncthreads();
  }
  return sum;
}

/// A block for each centre.
__global__ __launch_bounds__(threads) void new_centres_kernel(const __grid_constant__ MeanRules rules,
                                                              const std::int64_t* totals, const double* centres,
                                                              double* means, double* moves) {
  __shared__ Length length;
  const std::size_t d = rules.sums.d;
  const std::int64_t* limbs = totals + blockIdx.x * rules.sums.stride();
  const double* old = centres + blockIdx.x * d;
  double* mean = means + blockIdx.x * d;
  const double mass = rules.sums.mass(limbs);
  for (std::size_t c = threadIdx.x; c < d; c += threads) {
    const double quotient = round_limbs(limbs + c, d, rules.sums.format, rules.bases[c]) / mass;
    mean[c] = mass == 0 ? old[c] : (rules.integer_centroids ? trunc(quotient) : quotient);
  }
  if (rules.cosine && mass != 0) {
    const double squares = add_columns(d, [&](std::size_t c) { return mean[c] * mean[c]; });
    if (threadIdx.x == 0) length = length_of(mean, d, squares);
    __syncthreads();
    for (std::size_t c = threadIdx.x; c < d; c += threads) mean[c] = length.root == 0 ? old[c] : length.divide(mean[c]);
  }
  const double move =
      rules.measures ? add_columns(d, [&](std::size_t c) { return (mean[c] - old[c]) * (mean[c] - old[c]); }) : 0;
  if (threadIdx.x == 0) moves[blockIdx.x] = mass == 0 ? -1 : move;
}

}  // namespace

DeviceMeans::DeviceMeans(const Job& job)
    : job_(job),
      gpu_(gpu_of(job)),
      layout_(job.sum_layout()),
      bases_(gpu_, std::span<const int>(layout_.bases)),
      means_(gpu_, job.start.size()),
      moves_(gpu_, job.k()) {}

void DeviceMeans::queue(const unsigned long long* totals, const double* centres) {
  const MeanRules rules{layout_, bases_.get(), job_.integer_centroids, job_.metric == Metric::cosine,
                        job_.least_movement >= 0};
  new_centres_kernel<<<static_cast<unsigned>(job_.k()), threads, 0, gpu_.stream()>>>(
      rules, reinterpret_cast<const std::int64_t*>(totals), centres, means_.get(), moves_.get());
  cuda::check_launch("the means");
}

std::vector<double> DeviceMeans::read_moves() {
  std::vector<double> moves(job_.k());
  gpu_.download({{moves.data(), moves_.get(), moves_.bytes()}});
  return moves;
}

const double* DeviceMeans::take(const unsigned long long* totals, const double* centres, int round) {
  queue(totals, centres);
  if (!job_.inspects_rounds()) return means_.get();
  std::vector<double> moves = read_moves();
  if (job_.empty == EmptyClusters::relocate && std::ranges::min(moves) < 0) {
    std::vector<std::uint64_t> patched(job_.k() * layout_.stride());
    std::vector<double> present(means_.size());
    gpu_.download(
        {{patched.data(), totals, patched.size() * sizeof *totals}, {present.data(), centres, means_.bytes()}},
        job_.threads);
    if (!relocate_points(job_, layout_, present, patched)) job_.settled_after = round;
    const cuda::Array<unsigned long long> copy(gpu_, patched.size());
    gpu_.upload({{copy.get(), patched.data(), copy.bytes()}}, job_.threads);
    queue(copy.get(), centres);
    moves = read_moves();
  }
  for (double& move : moves) move = std::max(move, 0.0);
  job_.note_moves(moves, round);
  return means_.get();
}

}  // namespace kmbench::engine::gpu
