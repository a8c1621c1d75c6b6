#include "library/kmeans/lloyd.hpp"

#include "library/core/cuda/device_points.hpp"

namespace kmbench::engine::gpu {
namespace {

class DeviceLloyd final : public Lloyd {
 public:
  DeviceLloyd(const Job& job, KMeansAnswer& answer)
      : Lloyd(job),
        gpu_(cuda::gpu_of(*job.context)),
        answer_(answer),
        labels_(gpu_, answer.labels.bytes()),
        centres_(gpu_, job.start),
        working_{{centres_.get(), centres_.size()}, {labels_.get(), answer.labels.width, answer.labels.n}} {}

  void fetch() override {
    gpu_.download({{answer_.labels.data, labels_.get(), labels_.bytes()},
                   {answer_.centres.data(), centres_.get(), centres_.bytes()}},
                  job().threads);
    answer_.iterations = working_.iterations;
    answer_.converged = working_.converged;
  }

  [[nodiscard]] double inertia() const override {
    return gpu::inertia(gpu_, job().points, centres_.get(), working_.labels);
  }

 private:
  KMeansAnswer& working_answer() override { return working_; }

  Gpu& gpu_;
  KMeansAnswer& answer_;
  cuda::Array<std::byte> labels_;
  cuda::Array<double> centres_;
  KMeansAnswer working_;
};

}  // namespace

std::unique_ptr<Lloyd> make_device_lloyd(const Job& job, KMeansAnswer& answer) {
  return std::make_unique<DeviceLloyd>(job, answer);
}

}  // namespace kmbench::engine::gpu
