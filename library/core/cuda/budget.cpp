#include "library/core/cuda/budget.hpp"

#include <fmt/core.h>

#include "kmbench/error.hpp"

namespace kmbench::cuda {

void* Budget::allocate(std::size_t bytes, CudaStream stream) {
  const std::scoped_lock lock(mutex_);
  if (limit_ != 0 && bytes > limit_ - used_) {
    throw InputError(fmt::format("the job needs {} bytes of GPU memory at once, and the context's memory_limit is {}",
                                 used_ + bytes, limit_));
  }
  void* memory = source_->allocate(bytes, stream);
  used_ += bytes;
  return memory;
}

void Budget::release(void* memory, std::size_t bytes, CudaStream stream) noexcept {
  const std::scoped_lock lock(mutex_);
  source_->release(memory, bytes, stream);
  used_ -= bytes;
}

std::size_t Budget::used() const {
  const std::scoped_lock lock(mutex_);
  return used_;
}

}  // namespace kmbench::cuda
