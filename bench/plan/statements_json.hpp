#pragma once

#include "bench/plan/experiment.hpp"
#include "bench/support/json.hpp"

namespace kmbench::bench {

/// Reads an experiment file's claims, targets, context, figures and tables, once the rest has been read.
void read_statements(const Json& json, Experiment& experiment);

}  // namespace kmbench::bench
