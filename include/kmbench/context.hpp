// Where the engine runs, and what it may use there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>

#include "kmbench/export.hpp"

struct CUstream_st;

namespace kmbench {

namespace engine {
class ContextState;
}

enum class Backend : std::uint8_t { cpu, cuda };

/// A cudaStream_t, without CUDA's headers.
using CudaStream = CUstream_st*;

/// A source of GPU memory, such as a framework's own pool. Both calls are ordered on the stream, as cudaMallocAsync and
/// cudaFreeAsync are: work that is queued there may still use memory that is released.
class KMBENCH_API Allocator {
 public:
  virtual ~Allocator() = default;

  /// Aligned to 256 bytes. Throws if there is no room.
  virtual void* allocate(std::size_t bytes, CudaStream stream) = 0;
  virtual void release(void* memory, std::size_t bytes, CudaStream stream) noexcept = 0;

  /// A request that it does not serve goes to the context's own pool, unless the card has no memory left for that.
  [[nodiscard]] virtual bool serves(std::size_t /*bytes*/, CudaStream /*stream*/) const { return true; }
  /// What it holds ready, beside what the card has free. If it says, a job that needs more than both goes in chunks.
  [[nodiscard]] virtual std::optional<std::size_t> spare_bytes() const { return std::nullopt; }
};

struct FitProgress {
  int restart = 0;           ///< counted from 0
  int iterations = 0;        ///< that this restart has made
  std::size_t problems = 0;  ///< of a batch that are solved; 0 within a problem
};

/// Thrown by a call that `progress` or `should_stop` cancelled. The context and the data can be used again.
class KMBENCH_API Cancelled : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ContextOptions {
  Backend backend = Backend::cpu;
  int gpu = 0;  ///< CUDA's number for the card
  /// All GPU work is queued here. Null makes a stream of its own, which waits for CUDA's default stream.
  CudaStream stream = nullptr;
  std::shared_ptr<Allocator> allocator{};  ///< null makes a pool of its own
  int threads = 0;                         ///< 0 takes OpenMP's default
  /// Called on the caller's thread while a start is chosen, and between rounds, or between a batch's problems.
  /// Returning false cancels the fit.
  std::function<bool(const FitProgress&)> progress{};
  /// The most memory to take on the backend. A k-means job that needs more goes through in chunks. 0 takes what the
  /// machine or the card has free; see also Allocator::spare_bytes.
  std::size_t memory_limit = 0;
  /// Asked on the caller's thread about every 50 ms of any call, also within a round. Returning true cancels the call.
  /// It must not use this context.
  std::function<bool()> should_stop{};
};

/// Copies share one context. Calls on it take turns, and calls on different contexts run side by side. Its memory goes
/// back when the last copy, and the last data prepared with it, are gone.
class KMBENCH_API Context {
 public:
  /// Throws InputError, with the remedy, if the backend cannot run here.
  explicit Context(const ContextOptions& options = {});
  Context(const Context&) = default;
  Context& operator=(const Context&) = default;
  ~Context() = default;

  [[nodiscard]] Backend backend() const;
  /// The GPU memory in its own pool, in use or kept for the next call. The CPU keeps nothing between calls.
  [[nodiscard]] std::size_t pool_bytes() const;
  /// Gives back what is not in use.
  void trim_pool() const;

  [[nodiscard]] engine::ContextState& state() const { return *state_; }

 private:
  std::shared_ptr<engine::ContextState> state_;
};

}  // namespace kmbench
