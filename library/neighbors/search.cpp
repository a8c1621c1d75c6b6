#include "library/neighbors/search.hpp"

#include "kmbench/engine.hpp"
#include "library/core/cuda/card.hpp"
#include "library/core/trace.hpp"
#include "library/neighbors/cpu.hpp"

namespace kmbench {
namespace engine {
namespace {

class HostSearch final : public Search {
 public:
  HostSearch(int threads, NearestAnswer& answer) : threads_(threads), answer_(answer) {}

  void solve(Prepared& data) override {
    const TraceRange range(strategy());
    const Points& points = data.points();
    const int threads = points.n * points.d < 6000 ? 1 : threads_;
    cpu::search_in_order(points, cpu::spatial_order(points, data.columns(threads), threads).get(), threads, answer_);
  }

 private:
  int threads_;
  NearestAnswer& answer_;
};

}  // namespace

std::unique_ptr<Search> make_search(ContextState& context, int threads, NearestAnswer& answer) {
  if constexpr (built_with_cuda) {
    if (context.backend() == Backend::cuda) return gpu::make_device_search(context, threads, answer);
  }
  return std::make_unique<HostSearch>(threads, answer);
}

Needs nearest_needs(Backend backend, const Shape& shape) {
  if (backend == Backend::cpu) return {.host_bytes = shape.n * (11 * shape.d + 26)};
  if (shape.d > cuda::max_columns) return {cuda::too_many_columns};
  return {.host_bytes = cuda::most_pinned_bytes, .device_bytes = shape.point_bytes() + shape.n * (11 * shape.d + 80)};
}

}  // namespace engine

NearestResult nearest(const PreparedData& data) {
  engine::ContextState& context = data.context().state();
  const engine::ContextState::Lock lock(context);
  const NearestJob job{data.state().points(), context.threads()};
  engine::validate_request(job);
  NearestResult result(job);
  const auto search = engine::make_search(context, job.threads, result);
  search->solve(data.state());
  search->fetch();
  return result;
}

}  // namespace kmbench
