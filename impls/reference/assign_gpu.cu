// The reference's assignment step as a float64 kernel: the same two loops, a thread per point.
#include <stdexcept>

#include "impls/reference/assign_gpu.hpp"
#include "impls/support/cuda.hpp"
#include "impls/support/cuda_card.hpp"
#include "library/core/cuda/device_arrays.cuh"

namespace kmbench::reference {
namespace {

__global__ void assign_kernel(Points points, const double* centres, std::size_t k, Labels labels) {
  const std::size_t i = cuda::thread_index();
  if (i >= points.n) return;
  double least = INFINITY;
  std::size_t nearest = 0;
  for (std::size_t j = 0; j < k; ++j) {
    double distance = 0;
    for (std::size_t c = 0; c < points.d; ++c) {
      const double difference = cuda::element(points, i * points.d + c) - centres[j * points.d + c];
      distance += difference * difference;
    }
    if (distance < least) {
      least = distance;
      nearest = j;
    }
  }
  cuda::set_label(labels, i, static_cast<unsigned>(nearest));
}

class GpuAssigner final : public Assigner {
 public:
  explicit GpuAssigner(const KMeansJob& job)
      : points_(job.points), memory_(job.points.bytes()), labels_(job.points.n * label_width(job.k())) {
    memory_.upload(job.points.data);
    points_.data = memory_.get();
  }

  /// The reference runs in the supervisor, which must leave the card's memory to the workers.
  ~GpuAssigner() override {
    memory_ = {};
    labels_ = {};
    cuda::empty_pool();
  }

  void assign(std::span<const double> centres, const Labels& labels) override {
    const cuda::Buffer<double> on_device(centres);
    assign_kernel<<<cuda::blocks_for(points_.n, 256), 256>>>(points_, on_device.get(), centres.size() / points_.d,
                                                             {labels_.get(), labels.width, labels.n});
    cuda::check_launch("the reference's assignment");
    labels_.download(labels.data);
  }

 private:
  Points points_;
  cuda::Buffer<std::byte> memory_;
  cuda::Buffer<std::byte> labels_;
};

}  // namespace

std::unique_ptr<Assigner> gpu_assigner(const KMeansJob& job) try {
  if (!cuda_card().unavailable.empty()) return nullptr;
  const std::size_t bytes = job.points.bytes() + job.points.n * label_width(job.k()) + job.start.size_bytes();
  if (bytes > cuda::device().free_bytes() / 2) return nullptr;
  return std::make_unique<GpuAssigner>(job);
} catch (const std::runtime_error&) {
  // A card can be too full even for a context. The CPU gives the same answer.
  cudaGetLastError();
  return nullptr;
}

}  // namespace kmbench::reference
