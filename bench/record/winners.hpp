// The last lines of `run --data`: who was fastest on the user's table, and who found the lowest inertia.
#pragma once

#include "bench/record/results.hpp"

namespace kmbench::bench {

/// Empty if no row of the case was timed.
std::string winners_text(const Results& results, const Fields& job);

}  // namespace kmbench::bench
