// The one file that knows Google Benchmark.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "bench/worker/protocol.hpp"

namespace kmbench::bench {

struct Trial {
  std::function<void(std::size_t run)> before;  ///< untimed
  std::function<std::unique_ptr<Solver>()> make;
  std::function<void()> after_load;            ///< untimed; may be empty
  std::function<void(std::size_t run)> after;  ///< untimed
};

/// Times load, solve and fetch of a new solver, `runs` times. Passes on what the solver throws.
Reply time_runs(const Trial& trial, std::size_t runs);

}  // namespace kmbench::bench
