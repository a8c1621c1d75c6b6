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
  /// All GPU work is queued on this stream, which must outlive the context. With null, the context makes its own, which
  /// waits for CUDA's default stream.
  CudaStream stream = nullptr;
  /// With null, the context makes its own pool. It leaves CUDA's default pool alone.
  std::shared_ptr<Allocator> allocator{};
  /// 0 takes OpenMP's default, or a container's CPU quota, rounded down, if that is less. OMP_NUM_THREADS overrides the
  /// quota. So does omp_set_num_threads, unless it asks for exactly the host's number of cores.
  ///
  /// Each thread that calls the library gets its own helper threads. They sleep 2 ms after a call, and end with their
  /// caller. If other processes keep a helper from starting its part, the caller does that part itself.
  int threads = 0;
  /// A fit calls this on the caller's thread between the steps of its start and between its rounds, and a batch calls
  /// it between problems. If it returns false, the fit throws Cancelled. A GPU strategy that makes many rounds in one
  /// kernel calls it every 32 rounds. `predict` and searches never call it.
  std::function<bool(const FitProgress&)> progress{};
  /// The most bytes to take on the backend. A fit that needs more goes in chunks.
  ///
  /// On a GPU, the allocations never exceed it. 0 allows what the card has free, plus the allocator's `spare_bytes`. If
  /// your allocator does not report those, 0 sets no limit.
  ///
  /// On the CPU, it bounds the strategies' estimates of their memory. 0 allows three quarters of the machine's memory,
  /// less the input. A container's memory limit takes the place of the machine's memory. The library reads a
  /// container's limits once, from control groups of version 1 or 2, and the tightest of a group and its ancestors
  /// counts.
  std::size_t memory_limit = 0;
  /// Every call asks this on the caller's thread about every 50 ms, and throws Cancelled if it returns true. It must
  /// not use this context. The CPU asks within a round too. A GPU asks during copies and between kernels, and a fit
  /// there may go half a second without asking unless `progress` is set.
  std::function<bool()> should_stop{};
};

/// Copies share one context. Calls on it take turns, and calls on different contexts run side by side. Its memory goes
/// back when the last copy, and the last data prepared with it, are gone. It starts no card but its own, and a call
/// leaves the thread's current card as it was.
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
