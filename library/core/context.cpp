#include "library/core/context.hpp"

#include <omp.h>

#include "kmbench/error.hpp"
#include "library/core/cuda/card.hpp"
#include "library/core/prepared.hpp"

namespace kmbench {
namespace engine {

int threads_for(int wanted) {
  if (wanted != 0) return wanted;
  return omp_get_active_level() < omp_get_max_active_levels() ? omp_get_max_threads() : 1;
}

ContextState::ContextState(const ContextOptions& options)
    : backend_(options.backend), threads_(options.threads), progress_(options.progress) {}

int ContextState::threads(int wanted) const { return threads_for(wanted != 0 ? wanted : threads_); }

void ContextState::report(const FitProgress& progress) const {
  if (is_watched() && !progress_(progress)) throw Cancelled("the fit was cancelled");
}

std::unique_ptr<Prepared> ContextState::prepare(const MatrixView& view, int /*threads*/) {
  if (view.memory == Memory::device) throw InputError("the points are in GPU memory; use a context with Backend::cuda");
  return std::make_unique<HostPoints>(view);
}

}  // namespace engine

Context::Context(const ContextOptions& options) {
  if (options.backend == Backend::cuda) {
    state_ = cuda::make_context(options);
    return;
  }
  if (options.stream != nullptr || options.allocator != nullptr) {
    throw InputError("a stream and an allocator are for the GPU; set the context's backend to Backend::cuda");
  }
  state_ = std::make_shared<engine::ContextState>(options);
}

Backend Context::backend() const { return state_->backend(); }

std::size_t Context::pool_bytes() const {
  const engine::ContextState::Lock lock(*state_);
  return state_->pool_bytes();
}

void Context::trim_pool() const {
  const engine::ContextState::Lock lock(*state_);
  state_->trim_pool();
}

}  // namespace kmbench
