// `cuda-atomic`: Toscano's program. A thread per point in 16 by 16 blocks, a plane per column, the centres in constant
// memory, sums by global atomic adds, and the centres through the host every round.
#include <cmath>
#include <vector>

#include "impls/support/mean.hpp"
#include "impls/support/plain_cuda_solver.cuh"
#include "impls/support/rounds.hpp"
#include "kmbench/registry.hpp"
#include "library/core/cuda/device_arrays.cuh"

namespace kmbench::toscano {
namespace {

constexpr std::size_t constant_bytes = 0x10000;
constexpr unsigned block_side = 16;
__constant__ double constant_centres[constant_bytes / sizeof(double)];

/// Planes hold int32, float32 or float64. Distances are float32, as in the article, unless the points are wider.
template <class Value>
using Real = std::conditional_t<std::is_same_v<Value, double>, double, float>;
template <class Value>
using Sum = std::conditional_t<std::is_integral_v<Value>, unsigned long long, double>;

__device__ std::size_t thread_id() {
  return (std::size_t{blockIdx.y} * gridDim.x + blockIdx.x) * block_side * block_side + threadIdx.y * block_side +
         threadIdx.x;
}

/// The article's clearPaletteArrays.
template <class S>
__global__ void clear_palette_arrays(S* sums, std::size_t values, unsigned* counts, std::size_t k) {
  if (thread_id() < values) sums[thread_id()] = 0;
  if (thread_id() < k) counts[thread_id()] = 0;
}

/// The article's clearLabelArray.
__global__ void clear_label_array(int* labels, std::size_t n) {
  if (thread_id() < n) labels[thread_id()] = 0;
}

/// The article's getClusterLabel. It also notes whether any label is not what it was.
template <class Value>
__global__ void get_cluster_label(const Value* planes, std::size_t n, unsigned d, unsigned k, const int* before,
                                  int* labels, int* changed) {
  const std::size_t i = thread_id();
  if (i >= n) return;
  const auto* centres = reinterpret_cast<const Real<Value>*>(constant_centres);
  Real<Value> least = INFINITY;
  int nearest = 0;
  for (unsigned j = 0; j < k; ++j) {
    Real<Value> sum = 0;
    for (unsigned c = 0; c < d; ++c) {
      const Real<Value> difference = planes[c * n + i] - centres[j * d + c];
      sum += difference * difference;
    }
    if (const Real<Value> distance = sqrt(sum); distance < least) {
      least = distance;
      nearest = static_cast<int>(j);
    }
  }
  labels[i] = nearest;
  if (before != nullptr && before[i] != nearest) *changed = 1;
}

/// The article's sumCluster.
template <class Value>
__global__ void sum_cluster(const Value* planes, std::size_t n, unsigned d, const int* labels, Sum<Value>* sums,
                            unsigned* counts) {
  const std::size_t i = thread_id();
  if (i >= n) return;
  for (unsigned c = 0; c < d; ++c) atomicAdd(&sums[labels[i] * d + c], static_cast<Sum<Value>>(planes[c * n + i]));
  atomicAdd(&counts[labels[i]], 1U);
}

/// The article's newCentroids.
template <class S>
__global__ void new_centroids(const S* sums, std::size_t values, const unsigned* counts, unsigned d,
                              bool integer_centroids, double* centres) {
  const std::size_t at = thread_id();
  if (at < values) move_to_mean(centres[at], static_cast<double>(sums[at]), counts[at / d], integer_centroids);
}

// Not in the article, which splits the planes on the host before its timer starts, and keeps int labels.
template <class Value>
__global__ void split_planes(Points points, Value* planes) {
  const std::size_t i = thread_id();
  for (std::size_t c = 0; c < points.d && i < points.n; ++c)
    planes[c * points.n + i] = static_cast<Value>(cuda::element(points, i * points.d + c));
}

__global__ void narrow_labels(const int* wide, Labels labels) {
  if (thread_id() < labels.n) cuda::set_label(labels, thread_id(), wide[thread_id()]);
}

/// On a square grid that is rounded up.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), std::size_t items, const Arguments&... arguments) {
  const unsigned blocks = cuda::blocks_for(items, block_side * block_side);
  const auto side = static_cast<unsigned>(std::ceil(std::sqrt(blocks)));
  kernel<<<dim3(side, cuda::blocks_for(blocks, side)), dim3(block_side, block_side)>>>(arguments...);
  cuda::check_launch("cuda-atomic");
}

template <class Value>
class CudaAtomic final : public cuda::PlainKMeansSolver {
 public:
  CudaAtomic(const KMeansJob& job, KMeansAnswer& answer)
      : PlainKMeansSolver(job, answer),
        n_(job.points.n),
        d_(static_cast<unsigned>(job.points.d)),
        k_(static_cast<unsigned>(job.k())),
        palette_(job.start.begin(), job.start.end()),
        planes_(n_ * d_),
        labels_(n_),
        before_(std::is_integral_v<Value> ? 0 : n_),
        sums_(palette_.size()),
        counts_(k_),
        changed_(1) {}

  void solve() override {
    launch(split_planes<Value>, n_, points(), planes_.get());
    send_palette();
    run_rounds(job(), answer(), [&] { return round(); }, [&] { assign(nullptr); });
    launch(narrow_labels, n_, labels_.get(), labels());
    cuda::synchronize();
  }

 private:
  void send_palette() {
    const std::vector<Real<Value>> narrow(palette_.begin(), palette_.end());
    cuda::check(cudaMemcpyToSymbol(constant_centres, narrow.data(), narrow.size() * sizeof(narrow[0])),
                "sending the centres");
  }

  void assign(const int* before) {
    launch(clear_label_array, n_, labels_.get(), n_);
    launch(get_cluster_label<Value>, n_, planes_.get(), n_, d_, k_, before, labels_.get(), changed_.get());
  }

  /// Floating-point atomics add in any order, so the same labels may never give the same centres twice.
  bool assign_changes_a_label() {
    std::swap(labels_, before_);
    changed_.zero();
    assign(before_.get());
    int changed = 0;
    changed_.download(&changed);
    return changed != 0;
  }

  bool round() {
    launch(clear_palette_arrays<Sum<Value>>, sums_.size(), sums_.get(), sums_.size(), counts_.get(), k_);
    if (std::is_integral_v<Value> || answer().iterations == 0) {
      assign(nullptr);
    } else if (!assign_changes_a_label()) {
      return false;
    }
    launch(sum_cluster<Value>, n_, planes_.get(), n_, d_, labels_.get(), sums_.get(), counts_.get());
    launch(new_centroids<Sum<Value>>, sums_.size(), sums_.get(), sums_.size(), counts_.get(), d_,
           job().integer_centroids, centres().get());
    const std::vector<double> old = palette_;
    centres().download(palette_.data());
    send_palette();
    return palette_ != old;
  }

  std::size_t n_;
  unsigned d_;
  unsigned k_;
  std::vector<double> palette_;
  cuda::Buffer<Value> planes_;
  cuda::Buffer<int> labels_;
  cuda::Buffer<int> before_;
  cuda::Buffer<Sum<Value>> sums_;
  cuda::Buffer<unsigned> counts_;
  cuda::Buffer<int> changed_;
};

std::unique_ptr<Solver> make(const KMeansJob& job, KMeansAnswer& answer) {
  if (is_whole(job.points.type)) return kmeans_solver<CudaAtomic<int>>(job, answer);
  return (job.points.type == Element::float32 ? kmeans_solver<CudaAtomic<float>>
                                              : kmeans_solver<CudaAtomic<double>>)(job, answer);
}

Needs needs(const Shape& shape) {
  const std::size_t width = shape.type == Element::float64 ? 8 : 4;
  if (shape.k * shape.d * width > constant_bytes) return {"its centres must fit the GPU's 64 KiB of constant memory"};
  return {.device_bytes = shape.point_bytes() + shape.label_bytes() + shape.n * (shape.d * width + 2 * sizeof(int))};
}

const Registration registration({
    .name = "cuda-atomic",
    .source = "Toscano",
    .summary = "a thread per point; centres in constant memory; global atomic sums",
    .device = cuda::device,
    .precision = Precision::float32,
    .promise = Verdict::close,
    .needs = needs,
    .make = make,
});

}  // namespace
}  // namespace kmbench::toscano
