// One call from Python into the engine: where it runs, the GIL, signals and progress.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <optional>

#include "kmbench/engine.hpp"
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

}  // namespace kmbench::python
