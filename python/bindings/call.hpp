// One call from Python into the engine: where it runs, the GIL, signals, progress and the caller's memory.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "kmbench/engine.hpp"
#include "library/core/immovable.hpp"
#include "library/fastest.hpp"

namespace kmbench::python {

/// How a call is to run.
struct Request {
  std::optional<Backend> backend;  ///< none takes the faster
  std::optional<int> gpu;          ///< none takes a card that the process has started, or else the first
  int threads = 0;
  bool hears_signals = false;  ///< Python runs their handlers on its main thread alone
  nanobind::object progress;   ///< None, or takes the members of a FitProgress
  std::uintptr_t stream = 0;   ///< the caller's; with 0 the engine's own waits for CUDA's default stream
  nanobind::object memory;     ///< None, or has the methods of `Scratch` in kmbench/_libraries.py
};

/// The card for a call, or -1 for the CPU. Unless the request names a device, it is the one that is faster.
int place_of(const Request& request, engine::Workload workload);
int place_of_search(const Request& request, Shape search);

/// A context that serves one call after another. Calls from several threads take turns.
class Session : Immovable {
 public:
  /// On a GPU it is the last call's unless that is in use, since pinning memory and making a pool take milliseconds.
  static std::shared_ptr<Session> at(int place);

  explicit Session(int place);

  [[nodiscard]] int place() const { return place_; }

  /// Whether it came through a fork, after which it must be neither used nor destroyed.
  [[nodiscard]] bool is_inherited() const { return process_ != getpid(); }

  /// Calls `work` without the GIL. What a signal's handler or `progress` raises cancels it.
  void call(const Request& request, const std::function<void(const Context&)>& work);

  /// Destroys something that lives in the context, unless that is inherited. The caller holds the GIL.
  void discard(std::shared_ptr<void> kept) const;

 private:
  int place_;
  pid_t process_ = getpid();
  Context context_;
  std::timed_mutex turn_;
  std::atomic<std::thread::id> user_;
};

}  // namespace kmbench::python
