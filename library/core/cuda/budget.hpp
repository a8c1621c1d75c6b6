#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "kmbench/context.hpp"
#include "library/core/cuda/pool.hpp"

namespace kmbench::cuda {

/// A context's memory: the caller's allocator where there is one that serves, and otherwise a pool. It counts what it
/// hands out and holds that to a limit. Several threads may share it.
class Budget final : public Allocator {
 public:
  /// A limit of 0 is none.
  Budget(int ordinal, const cudaDeviceProp& card, std::size_t limit) : pool_(ordinal, card), limit_(limit) {}

  /// Memory goes back to the allocator that it came from, whichever is set by then.
  void set_caller(std::shared_ptr<Allocator> caller) { caller_ = std::move(caller); }
  [[nodiscard]] const Allocator* caller() const { return caller_.get(); }
  [[nodiscard]] Pool& pool() { return pool_; }

  /// Throws InputError beyond the limit.
  void* allocate(std::size_t bytes, CudaStream stream) override;
  void release(void* memory, std::size_t bytes, CudaStream stream) noexcept override;

  /// SIZE_MAX with no limit.
  [[nodiscard]] std::size_t left() const;

 private:
  Pool pool_;
  std::shared_ptr<Allocator> caller_;
  std::unordered_map<void*, std::shared_ptr<Allocator>> lenders_;  ///< of what is not the pool's
  std::size_t limit_;
  std::size_t used_ = 0;
  /// Recursive, since the caller's allocator may run a garbage collector, which releases other memory.
  mutable std::recursive_mutex mutex_;
};

}  // namespace kmbench::cuda
