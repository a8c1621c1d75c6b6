// `cuda-tiles`: the pipeline of Fakhi et al. in one process, which is their single-node baseline. With no network
// there is nothing to compress.
#include "impls/fakhi/main_agent.hpp"
#include "impls/support/cuda.hpp"

namespace kmbench::fakhi {
namespace {

void cluster(const KMeansJob& job, KMeansAnswer& answer) {
  run_main_agent(job, answer, *gpu_team_leader(shape_of(job)), 1);
}

const Registration registration({
    .name = "cuda-tiles",
    .source = "Fakhi et al.",
    .summary = "tiles assigned on CUDA streams; labels come back each round and the CPU sums",
    .device = cuda::device,
    .precision = Precision::float32,
    .needs = team_needs,
    .make = kmeans_function<cluster>,
});

}  // namespace
}  // namespace kmbench::fakhi
