// The parts of `tuned-cpu`. kmeans.cpp chooses among them.
#pragma once

#include <span>
#include <vector>

#include "impls/tuned/exact_sum.hpp"
#include "impls/tuned/intervals.hpp"
#include "impls/tuned/ranks.hpp"

namespace kmbench::tuned::cpu {

/// The name of the one that the kernels run in on this processor.
const char* instruction_set();

/// One pass over floating-point data; none over whole-number types.
std::vector<ColumnRange> scan_columns(const Points& points, int threads);

// A strategy goes on from the centres and the round count in the answer. The 1-D ones return false, with the rounds so
// far in the answer and no labels, if they meet a round whose clusters may not be intervals.

bool cluster_histogram(const Shard& job, const ColumnRange& range, const ValueGrid& grid, KMeansAnswer& answer);
bool cluster_sorted(const KMeansJob& job, const ColumnRange& range, KMeansAnswer& answer);
/// Returns false, having done no round, if too few colours repeat.
bool cluster_colours(const Shard& job, std::span<const ColumnRange> columns, KMeansAnswer& answer);
void cluster_cells(const Shard& job, std::span<const ColumnRange> columns, KMeansAnswer& answer);
void cluster_filtered(const Shard& job, std::span<const ColumnRange> columns, KMeansAnswer& answer);

}  // namespace kmbench::tuned::cpu
