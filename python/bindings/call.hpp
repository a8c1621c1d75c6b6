// One call from Python into the engine: where it runs, the GIL, signals and progress.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <optional>

#include "kmbench/engine.hpp"
#include "kmbench/solver.hpp"
#include "library/fastest.hpp"

namespace kmbench::python {

/// How a call is to run.
struct Request {
  std::optional<Backend> backend;  ///< none takes the faster
  std::optional<int> gpu;          ///< none takes a card that the process has started, or else the first
  int threads = 0;
  bool hears_signals = false;  ///< Python runs their handlers on its main thread alone
  nanobind::object progress;   ///< None, or takes the members of a FitProgress
};

/// Calls `work` with a context, and without the GIL. What a signal's handler or `progress` raises cancels it.
void call_engine(const Request& request, const engine::Workload& workload,
                 const std::function<void(const Context&, int gpu)>& work);

/// A context that outlives a call, for an index. Calls from several threads take turns.
class KeptContext : Immovable {
 public:
  /// Unless the request names a device, it takes the one that is faster for that search.
  KeptContext(const Request& request, const Shape& search);
  ~KeptContext();

  /// -1 for the CPU.
  [[nodiscard]] int gpu() const;
  /// Whether it came through a fork, after which it must be neither used nor destroyed.
  [[nodiscard]] bool is_inherited() const;

  /// As `call_engine`, but of the request it reads only whether signals are heard.
  void call(const Request& request, const std::function<void(const Context&)>& work) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kmbench::python
