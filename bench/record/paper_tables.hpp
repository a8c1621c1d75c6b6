#pragma once

#include "bench/record/results.hpp"

namespace kmbench::bench {

/// Fills the experiment's tables from the rows. Where a paper gives figures case by case, those cases are the rows; the
/// experiment's smaller ones stand in only if none of the paper's was measured.
std::vector<PaperTable> paper_tables(const Experiment& experiment, const Results& results);

}  // namespace kmbench::bench
