// A comparison for people to read.
#pragma once

#include <string>

#include "bench/compare/comparison.hpp"

namespace kmbench::bench {

/// For a terminal: a table for each experiment, and a closing line.
std::string comparison_text(const Comparison& comparison, const CompareOptions& options);

/// For a pull request: the rows that need a look come first, and the others are folded away.
std::string comparison_markdown(const Comparison& comparison, const CompareOptions& options);

}  // namespace kmbench::bench
