// Results as aligned tables for a terminal.
#pragma once

#include <string>

#include "bench/record/results.hpp"

namespace kmbench::bench {

/// Such as "12.3× (11.9–12.8)".
std::string ratio_text(const Estimate& ratio);

std::string machine_text(const Machine& machine);

/// The rows case by case, and then the findings that were measured. Empty if every row was skipped.
std::string tables_text(const Results& results);

/// What failed or timed out. Rows that share a reason share a line.
std::string failures_text(const Results& results);

}  // namespace kmbench::bench
