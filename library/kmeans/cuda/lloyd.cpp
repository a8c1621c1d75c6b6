#include "library/kmeans/lloyd.hpp"

#include "library/core/cuda/gpu.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench::engine::gpu {
namespace {

class DeviceLloyd final : public Lloyd {
 public:
  DeviceLloyd(const Job& job, KMeansAnswer& answer)
      : Lloyd(job, answer),
        gpu_(cuda::gpu_of(*job.context)),
        labels_(gpu_, answer.labels.bytes()),
        centres_(gpu_, job.start),
        working_{{centres_.get(), centres_.size()}, {labels_.get(), answer.labels.width, answer.labels.n}} {
    if (job.weights.empty()) return;
    weights_ = cuda::Array<double>(gpu_, job.weights.size());
    gpu_.upload({{weights_.get(), job.weights.data(), weights_.bytes()}}, job.threads);
  }

 private:
  void download(KMeansAnswer& answer) override {
    gpu_.download({{answer.labels.data, labels_.get(), labels_.bytes()},
                   {answer.centres.data(), centres_.get(), centres_.bytes()}},
                  job().threads);
    answer.iterations = working_.iterations;
    answer.converged = working_.converged;
  }

  KMeansAnswer& working_answer(std::span<const double> start) override {
    if (start.data() != job().start.data())
      gpu_.upload({{centres_.get(), start.data(), centres_.bytes()}}, job().threads);
    return working_;
  }

  std::string run(Job& job, KMeansAnswer& answer) override {
    job.points = job.rows->whole();
    job.weights = {weights_.get(), weights_.size()};
    return run_strategies(Backend::cuda, job, answer);
  }

  cuda::Gpu& gpu_;
  cuda::Array<std::byte> labels_;
  cuda::Array<double> centres_;
  KMeansAnswer working_;
  cuda::Array<double> weights_;
};

}  // namespace

std::unique_ptr<Lloyd> make_device_lloyd(const Job& job, KMeansAnswer& answer) {
  return std::make_unique<DeviceLloyd>(job, answer);
}

}  // namespace kmbench::engine::gpu
