#pragma once

#include "bench/record/results.hpp"

namespace kmbench::bench {

/// Sets the experiment's claims, targets and context against the rows. They speak of the experiment's own cases, never
/// of sizes from the command line.
void add_findings(const Experiment& experiment, Results& results);

}  // namespace kmbench::bench
