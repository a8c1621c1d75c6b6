// `run --data FILE` and `run --embeddings FILE`: experiments on the user's own table.
#pragma once

#include "bench/plan/plan.hpp"

namespace kmbench::bench {

/// The named experiments with the file in place of their data and without their claims; or, with none, one that
/// races whole fits of the engine and the libraries. Throws InputError if the file is not a table of finite numbers.
std::vector<Experiment> on_own_data(std::vector<Experiment> experiments, const RunOptions& options);

/// Whether the run is that race.
inline bool is_own_race(const RunOptions& options) { return !options.data.empty() && options.experiments.empty(); }

/// Puts the file wherever generated embeddings are a stand-in, and keeps every other case.
void use_own_embeddings(std::vector<Experiment>& experiments, const RunOptions& options);

}  // namespace kmbench::bench
