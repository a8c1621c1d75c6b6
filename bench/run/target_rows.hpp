// The rows that an experiment's targets are decided by.
#pragma once

#include <functional>
#include <optional>

#include "bench/plan/experiment.hpp"
#include "bench/record/results.hpp"

namespace kmbench::bench {

/// The named implementation's row for the same case, as far as it is measured.
using FindRival = std::function<std::optional<Row>(const std::string&)>;

/// Whether the row is a target's subject, or may be the fastest of those that a target is set against. A paper's slow
/// baseline does not count.
bool a_target_rests_on(const Row& row, const Case& job, const Experiment& experiment, const FindRival& find_rival);

}  // namespace kmbench::bench
