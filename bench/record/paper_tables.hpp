#pragma once

#include <functional>

#include "bench/record/readings.hpp"

namespace kmbench::bench {

/// The cases that are a table's rows, of those that the run includes. Where a paper gives figures case by case, those
/// cases are the rows; the experiment's others stand in only if the run includes none of the paper's.
std::vector<Subject> table_cases(const TableLayout& layout, const Experiment& experiment,
                                 const std::function<bool(const Fields&)>& is_included);

/// Fills the experiment's tables from the rows.
std::vector<PaperTable> paper_tables(const Experiment& experiment, const Results& results);

}  // namespace kmbench::bench
