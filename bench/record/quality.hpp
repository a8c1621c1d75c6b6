// Quality against time: how soon each implementation comes near the least inertia that any found.
#pragma once

#include "bench/record/results.hpp"

namespace kmbench::bench {

/// A table for each set of cases that differ only in the fields of the ladder. None if there is no ladder.
std::vector<PaperTable> quality_tables(const Results& results);

}  // namespace kmbench::bench
