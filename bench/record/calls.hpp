// Whole calls: each row's share of its machine's ceiling, and the package against the fastest rival.
#pragma once

#include "bench/record/results.hpp"

namespace kmbench::bench {

/// Puts `ceiling_share` and `ceiling_bound` in the details of each call that was timed, if a worker on the same kind of
/// hardware has measured the ceilings. A sparse case gets neither, since its row does not say how many values are
/// stored.
void add_ceiling_shares(Results& results);

/// A table for each kind of hardware on which the package made calls.
std::vector<PaperTable> call_tables(const Results& results);

}  // namespace kmbench::bench
