#pragma once

#include <memory>
#include <mutex>

#include "kmbench/context.hpp"

namespace kmbench::cuda {

/// Counts what an allocator hands out, holds that to a limit, and lets several threads share it.
class Budget final : public Allocator {
 public:
  /// A limit of 0 is none.
  Budget(std::shared_ptr<Allocator> source, std::size_t limit) : source_(std::move(source)), limit_(limit) {}

  /// Throws InputError beyond the limit.
  void* allocate(std::size_t bytes, CudaStream stream) override;
  void release(void* memory, std::size_t bytes, CudaStream stream) noexcept override;

  [[nodiscard]] std::size_t used() const;
  /// SIZE_MAX with no limit.
  [[nodiscard]] std::size_t left() const { return limit_ != 0 ? limit_ - used() : SIZE_MAX; }

 private:
  std::shared_ptr<Allocator> source_;
  std::size_t limit_;
  std::size_t used_ = 0;
  mutable std::mutex mutex_;
};

}  // namespace kmbench::cuda
