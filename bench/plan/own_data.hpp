// `run --data FILE`: experiments on the user's own table.
#pragma once

#include "bench/plan/plan.hpp"

namespace kmbench::bench {

/// The named experiments with the file in place of their data and without their claims; or, with none, one that
/// races every k-means implementation. Throws InputError if the file is not a table of finite numbers.
std::vector<Experiment> on_own_data(std::vector<Experiment> experiments, const RunOptions& options);

}  // namespace kmbench::bench
