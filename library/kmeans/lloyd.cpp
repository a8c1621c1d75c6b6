#include "library/kmeans/lloyd.hpp"

#include "library/core/cuda/card.hpp"
#include "library/core/slices.hpp"
#include "library/kmeans/strategy.hpp"
#include "library/kmeans/widening.hpp"

namespace kmbench::engine {
namespace {

Job with_useful_threads(Job job) {
  const std::size_t work = job.points.n * (job.points.d + 4) * (job.k() + 16);
  job.threads = static_cast<int>(Team(job.threads, work, 400'000).parts);
  return job;
}

/// It works in the caller's own answer.
class HostLloyd final : public Lloyd {
 public:
  HostLloyd(const Job& job, KMeansAnswer& answer) : Lloyd(with_useful_threads(job)), answer_(answer) {}

  [[nodiscard]] double inertia() const override {
    return kmbench::inertia(job().points, answer_.centres, answer_.labels, job().threads);
  }

 private:
  KMeansAnswer& working_answer() override {
    std::ranges::copy(job().start, answer_.centres.begin());
    return answer_;
  }

  KMeansAnswer& answer_;
};

}  // namespace

void Lloyd::solve(Prepared& data) {
  job_.points = data.points();
  job_.report(0);
  const std::span<const ColumnRange> own = data.columns(job_.threads);
  std::vector<ColumnRange> columns(own.begin(), own.end());
  if (job_.ranks != nullptr && !is_whole(job_.points.type)) job_.ranks->merge(columns);

  Job job = job_;
  job.columns = columns;
  if (is_widened(job.points.type, job.points.d)) job.points = data.widened(job.threads);
  KMeansAnswer& answer = working_answer();
  answer.iterations = 0;
  answer.converged = false;
  strategy_ = run_strategies(job.context->backend(), job, answer);
}

std::unique_ptr<Lloyd> make_lloyd(const Job& job, KMeansAnswer& answer) {
  if constexpr (built_with_cuda) {
    if (job.context->backend() == Backend::cuda) return gpu::make_device_lloyd(job, answer);
  }
  return std::make_unique<HostLloyd>(job, answer);
}

}  // namespace kmbench::engine
