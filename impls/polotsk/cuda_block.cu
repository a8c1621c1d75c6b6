// `cuda-block`: the GPU program of Lukyanau and Bohush, three kernels a round.
#include <chrono>
#include <string>

#include "impls/support/mean.hpp"
#include "impls/support/plain_cuda_solver.cuh"
#include "impls/support/rounds.hpp"
#include "kmbench/registry.hpp"
#include "library/core/cuda/device_arrays.cuh"
#include "library/core/native_types.hpp"

namespace kmbench::polotsk {
namespace {

constexpr std::size_t max_clusters = 1024;  // a thread each, in one block

/// The paper's metricsKernel: a block per point and a thread per cluster. Thread 0 picks the least.
template <class T>
__global__ void metrics_kernel(const T* x, std::size_t d, const double* centres, int* units) {
  extern __shared__ double metrics[];
  const T* point = x + blockIdx.x * d;
  double metric = 0;
  for (std::size_t c = 0; c < d; ++c) {
    const double difference = point[c] - centres[threadIdx.x * d + c];
    metric += difference * difference;
  }
  metrics[threadIdx.x] = metric;
  __syncthreads();
  if (threadIdx.x != 0) return;
  unsigned nearest = 0;
  for (unsigned j = 1; j < blockDim.x; ++j) {
    if (metrics[j] < metric) {
      metric = metrics[j];
      nearest = j;
    }
  }
  units[blockIdx.x] = static_cast<int>(nearest);
}

/// The paper's centroidsKernel: a block of one thread per cluster, which scans all n points. A row of blocks for each
/// further column keeps the sum in a register, as it is in the paper.
template <class T>
__global__ void centroids_kernel(const T* x, std::size_t n, const int* units, bool integer_centroids, double* centres) {
  const std::size_t d = gridDim.y;
  const auto cluster = static_cast<int>(blockIdx.x);
  double sum = 0;
  unsigned count = 0;
  for (std::size_t i = 0; i < n; ++i) {
    if (units[i] == cluster) {
      sum += x[i * d + blockIdx.y];
      ++count;
    }
  }
  move_to_mean(centres[blockIdx.x * d + blockIdx.y], sum, count, integer_centroids);
}

/// The paper's checkKernel: one block, a thread per cluster. Thread 0 counts the centres that moved.
__global__ void check_kernel(const double* centres, double* old_centres, std::size_t d, int* moved) {
  extern __shared__ int changed[];
  int differs = 0;
  for (std::size_t at = threadIdx.x * d; at < (threadIdx.x + 1) * d; ++at) {
    if (centres[at] != old_centres[at]) differs = 1;
    old_centres[at] = centres[at];
  }
  changed[threadIdx.x] = differs;
  __syncthreads();
  if (threadIdx.x != 0) return;
  int total = 0;
  for (unsigned j = 0; j < blockDim.x; ++j) total += changed[j];
  *moved = total;
}

/// Not in the paper: its int labels, narrowed to the contract's.
__global__ void narrow_kernel(const int* units, Labels labels) {
  if (const std::size_t i = cuda::thread_index(); i < labels.n) cuda::set_label(labels, i, units[i]);
}

class CudaBlock final : public cuda::PlainKMeansSolver {
 public:
  using PlainKMeansSolver::PlainKMeansSolver;

  void load() override {
    old_centres_ = cuda::Buffer<double>(job().start);
    units_ = cuda::Buffer<int>(job().points.n);
    moved_ = cuda::Buffer<int>(1);
    PlainKMeansSolver::load();
  }

  void solve() override {
    run_rounds(job(), answer(), [&] { return round(); }, [&] { launch_metrics(); });
    narrow_kernel<<<cuda::blocks_for(units_.size(), 256), 256>>>(units_.get(), labels());
    cuda::check_launch("narrow_kernel");
    cuda::synchronize();
  }

  /// "launch" is the time that the host spends in each round's three launch calls, which return before the work is
  /// done.
  [[nodiscard]] std::map<std::string, double> extra_seconds() const override { return {{"launch", launch_.count()}}; }

 private:
  [[nodiscard]] unsigned k() const { return static_cast<unsigned>(job().k()); }

  void launch_metrics() {
    visit_native(points(), [&](const auto* x) {
      metrics_kernel<<<static_cast<unsigned>(job().points.n), k(), k() * sizeof(double)>>>(
          x, job().points.d, centres().get(), units_.get());
    });
    cuda::check_launch("metrics_kernel");
  }

  bool round() {
    const std::size_t d = job().points.d;
    const auto before = std::chrono::steady_clock::now();
    launch_metrics();
    visit_native(points(), [&](const auto* x) {
      centroids_kernel<<<dim3(k(), static_cast<unsigned>(d)), 1>>>(x, job().points.n, units_.get(),
                                                                   job().integer_centroids, centres().get());
    });
    check_kernel<<<1, k(), k() * sizeof(int)>>>(centres().get(), old_centres_.get(), d, moved_.get());
    launch_ += std::chrono::steady_clock::now() - before;
    cuda::check_launch("centroids_kernel or check_kernel");
    int moved = 0;
    moved_.download(&moved);
    return moved != 0;
  }

  cuda::Buffer<double> old_centres_;
  cuda::Buffer<int> units_;
  cuda::Buffer<int> moved_;
  std::chrono::duration<double> launch_{};
};

Needs needs(const Shape& shape) {
  if (shape.k > max_clusters) return {"it gives each cluster a thread of one block, so k is at most 1024"};
  if (shape.d > 65535) return {"it gives each column a row of the grid, so d is at most 65535"};
  return {.device_bytes = shape.point_bytes() + shape.label_bytes() + shape.n * sizeof(int) + 2 * shape.centre_bytes()};
}

const Registration registration({
    .name = "cuda-block",
    .source = "Lukyanau and Bohush",
    .summary = "a block per point to assign; one thread per cluster to sum",
    .device = cuda::device,
    .precision = Precision::float64,
    .promise = Verdict::close,
    .needs = needs,
    .make = kmeans_solver<CudaBlock>,
});

}  // namespace
}  // namespace kmbench::polotsk
