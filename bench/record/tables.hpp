// Results as aligned tables for a terminal.
#pragma once

#include <string>

#include "bench/record/results.hpp"

namespace kmbench::bench {

/// Such as "12.3× (11.9–12.8)".
std::string ratio_text(const Estimate& ratio);

std::string machine_text(const Machine& machine);

/// The rows case by case, what was skipped or failed and why, and then the findings.
std::string tables_text(const Results& results);

}  // namespace kmbench::bench
