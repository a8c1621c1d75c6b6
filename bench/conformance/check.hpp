#pragma once

#include "bench/plan/contender.hpp"
#include "bench/run/janitor.hpp"
#include "bench/support/text.hpp"

namespace kmbench::bench {

struct CheckOptions {
  Strings implementations;  ///< with no externals either, all but the peers
  Strings externals;
  Strings required;
  Launch launch;
  bool small = false;  ///< leave out the large cases
  double timeout = 180;
  data::fs::path out = "results/local";  ///< where each implementation's first failing case is saved
};

/// Runs the conformance cases through the worker protocol, and prints what it finds. Returns whether all is well.
bool check(const CheckOptions& options, const Janitor& janitor);

}  // namespace kmbench::bench
