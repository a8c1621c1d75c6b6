// `cuda-tiles`: the pipeline of Fakhi et al. in one process, which is their single-node baseline. With no network
// there is nothing to compress.
#include "impls/fakhi/main_agent.hpp"
#include "impls/support/cuda.hpp"

namespace kmbench::fakhi {
namespace {

class CudaTiles final : public Solver {
 public:
  CudaTiles(const KMeansJob& job, KMeansAnswer& answer) : job_(job), answer_(answer) {}

  void solve() override { phases_ = run_main_agent(job_, answer_, *gpu_team_leader(shape_of(job_)), 1); }
  [[nodiscard]] std::map<std::string, double> extra_seconds() const override { return phases_; }

 private:
  const KMeansJob& job_;
  KMeansAnswer& answer_;
  std::map<std::string, double> phases_;
};

const Registration registration({
    .name = "cuda-tiles",
    .source = "Fakhi et al.",
    .summary = "tiles assigned on CUDA streams; labels come back each round and the CPU sums",
    .device = cuda::device,
    .precision = Precision::float32,
    .needs = team_needs,
    .make = kmeans_solver<CudaTiles>,
});

}  // namespace
}  // namespace kmbench::fakhi
