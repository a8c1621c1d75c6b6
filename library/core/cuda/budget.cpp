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
  void* memory = nullptr;
  try {
    if (caller_ == nullptr || !caller_->serves(bytes, stream)) memory = pool_.allocate(bytes, stream);
  } catch (const std::runtime_error&) {
    if (caller_ == nullptr || !caller_->serves(SIZE_MAX, stream)) throw;
  }
  if (memory == nullptr) {
    memory = caller_->allocate(bytes, stream);
    lenders_.emplace(memory, caller_);
  }
  used_ += bytes;
  return memory;
}

void Budget::release(void* memory, std::size_t bytes, CudaStream stream) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto lender = lenders_.extract(memory);
  (lender ? *lender.mapped() : pool_).release(memory, bytes, stream);
  used_ -= bytes;
}

std::size_t Budget::left() const {
  const std::scoped_lock lock(mutex_);
  return limit_ != 0 ? limit_ - used_ : SIZE_MAX;
}

}  // namespace kmbench::cuda
