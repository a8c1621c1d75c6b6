#include "library/core/context.hpp"

#include <algorithm>

#include "kmbench/error.hpp"
#include "library/core/cuda/card.hpp"
#include "library/core/resources.hpp"
#include "library/core/sparse_points.hpp"

namespace kmbench {
namespace engine {

int threads_for(int wanted) { return wanted != 0 ? wanted : default_threads(); }

ContextState::ContextState(const ContextOptions& options)
    : backend_(options.backend),
      threads_(options.threads),
      memory_limit_(options.memory_limit),
      progress_(options.progress),
      should_stop_(options.should_stop) {}

void ContextState::adopt(const ContextOptions& options) {
  threads_ = options.threads;
  progress_ = options.progress;
  should_stop_ = options.should_stop;
}

void ContextState::require_place(const void* /*address*/, Memory memory, const char* what) const {
  if (memory == Memory::device)
    throw InputError(std::string(what) + " are in GPU memory; use a context with Backend::cuda");
}

int ContextState::threads(int wanted) const { return threads_for(wanted != 0 ? wanted : threads_); }

void ContextState::report(const FitProgress& progress) const {
  check_stop();
  if (progress_ && !progress_(progress)) throw Cancelled("the fit was cancelled");
}

std::unique_ptr<Prepared> ContextState::prepare(const MatrixView& view, int threads) {
  require_place(view.data, view.memory, "the points");
  if (view.is_sparse()) return std::make_unique<SparsePoints>(view);
  return std::make_unique<HostPoints>(view, threads);
}

// Linux grants an allocation that it cannot back, and then kills the process. So this goes by the size of the
// machine or the container. An input of more than half of that is taken to be a mapped file, whose pages give way.
bool ContextState::has_room(std::size_t bytes, std::size_t input_bytes) const {
  if (memory_limit_ != 0) return bytes <= memory_limit_;
  const std::size_t memory = total_bytes();
  return bytes + std::min(input_bytes, memory / 2) <= memory / 4 * 3;
}

std::vector<Context> ContextState::lanes(std::size_t count) {
  std::vector<Context> made;
  while (made.size() < count) made.emplace_back(ContextOptions{.threads = 1, .memory_limit = memory_limit_ / count});
  return made;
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
  state_->trim_pool(0);
}

}  // namespace kmbench
