// The parts of `tuned-cuda`. kmeans.cpp chooses among them.
#pragma once

#include <span>
#include <vector>

#include "impls/tuned/exact_sum.hpp"
#include "impls/tuned/intervals.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::tuned::gpu {

/// Kernels read and write whole vectors, so the arrays of points and labels have room for this many more rows.
inline constexpr std::size_t spare_rows = 16;
/// The 1-D rounds give each centre a thread of one block.
inline constexpr std::size_t max_interval_centres = 1024;

/// A job's arrays in device memory.
struct Resident {
  Points points;
  Labels labels;
  double* centres = nullptr;
};

/// One pass over floating-point data; none over whole-number types.
std::vector<ColumnRange> scan_columns(const Points& points);

// A strategy goes on from the centres on the device and the round count in the answer, and returns with the device
// idle. The 1-D ones return false, with no labels, if they meet a round whose clusters may not be intervals.

bool cluster_histogram(const KMeansJob& job, const Resident& data, const ColumnRange& range, const ValueGrid& grid,
                       KMeansAnswer& answer);
bool cluster_sorted(const KMeansJob& job, const Resident& data, const ColumnRange& range, KMeansAnswer& answer);
void cluster_filtered(const KMeansJob& job, const Resident& data, std::span<const ColumnRange> columns,
                      KMeansAnswer& answer);

}  // namespace kmbench::tuned::gpu
