// What stands behind a Context. This class is the CPU's, and cuda::Gpu adds a card to it.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "kmbench/context.hpp"
#include "kmbench/matrix.hpp"
#include "library/core/immovable.hpp"
#include "library/core/stop.hpp"

namespace kmbench::engine {

class Prepared;

class ContextState : Immovable {
 public:
  explicit ContextState(const ContextOptions& options);
  virtual ~ContextState() = default;

  [[nodiscard]] Backend backend() const { return backend_; }
  /// `wanted`, unless that is 0.
  [[nodiscard]] int threads(int wanted = 0) const;

  /// Whether work that cannot be interrupted, and may take so long on a slow card, should be cut into shorter steps.
  [[nodiscard]] bool is_watched(double seconds) const { return progress_ || (should_stop_ && seconds > 0.5); }
  /// Takes the threads, the callbacks, the stream and the allocator for the calls that follow. The stream must be idle.
  virtual void adopt(const ContextOptions& options);

  /// Throws InputError unless the address is in that memory, and this context can use it there.
  virtual void require_place(const void* address, Memory memory, const char* what) const;

  /// Throws Cancelled if the caller says so.
  void report(const FitProgress& progress) const;

  /// Brings the rows to where the kernels read them, and checks none of their values.
  virtual std::unique_ptr<Prepared> prepare(const MatrixView& view, int threads);
  [[nodiscard]] virtual std::size_t pool_bytes() const { return 0; }
  /// Gives back what is not in use, if that is more than `kept` bytes.
  virtual void trim_pool(std::size_t /*kept*/) {}

  /// Whether so much more of the backend's memory can be had. `input_bytes` are the caller's, in host memory.
  [[nodiscard]] virtual bool has_room(std::size_t bytes, std::size_t input_bytes) const;
  /// Contexts for problems that run side by side, with one thread each. They share this one's memory.
  virtual std::vector<Context> lanes(std::size_t count);

  /// While it lives, the calling thread has the context to itself, its card is CUDA's current one, and
  /// `check_stop` asks the context's caller.
  class Lock : Immovable {
   public:
    explicit Lock(ContextState& context)
        : context_(context), held_(context.mutex_), before_(context.enter()), stop_(context.should_stop_) {}
    ~Lock() { context_.leave(before_); }

   private:
    ContextState& context_;
    std::scoped_lock<std::recursive_mutex> held_;
    int before_;
    StopCheck stop_;
  };

 private:
  /// Returns what `leave` needs to undo it. Destructors use both.
  virtual int enter() noexcept { return 0; }
  virtual void leave(int /*before*/) noexcept {}

  Backend backend_;
  int threads_;
  std::size_t memory_limit_;
  std::function<bool(const FitProgress&)> progress_;
  std::function<bool()> should_stop_;
  std::recursive_mutex mutex_;
};

/// `wanted`, or for 0 as many as an OpenMP region would get here.
int threads_for(int wanted);

}  // namespace kmbench::engine
