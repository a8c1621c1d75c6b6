// The end of a run's output: each paper's tables and claims, and one screen of what was found.
#pragma once

#include <span>
#include <string>

#include "bench/record/results.hpp"

namespace kmbench::bench {

/// The paper's tables, then its claims that were measured. Empty if nothing in its tables was.
std::string paper_text(const Results& results);

/// The verdicts on each paper, and the speedups of the tuned code and of the implementations named in `own`.
std::string conclusion_text(std::span<const Results* const> run, const Strings& own);

}  // namespace kmbench::bench
