// The parts of `tuned-cuda`. kmeans.cpp chooses among them.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "impls/tuned/cuda/staging.hpp"
#include "impls/tuned/exact_sum.hpp"
#include "impls/tuned/intervals.hpp"
#include "impls/tuned/ranks.hpp"

namespace kmbench::tuned::gpu {

/// Kernels read and write whole vectors, so the arrays of points and labels have room for this many more rows.
inline constexpr std::size_t spare_rows = 16;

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

bool cluster_histogram(const Shard& job, const Resident& data, const ColumnRange& range, const ValueGrid& grid,
                       KMeansAnswer& answer);
bool cluster_sorted(const KMeansJob& job, const Resident& data, const ColumnRange& range, KMeansAnswer& answer);

/// The next two work on a copy of the points, with three columns padded to four so that a row is one load.
constexpr std::size_t row_width(std::size_t d) { return d == 3 ? 4 : d; }
constexpr std::size_t row_bytes(std::size_t d, Element type) {
  return row_width(d) * (type == Element::uint16 ? sizeof(float) : size_of(type));
}
bool suits_boxes(const Shard& job, std::span<const ColumnRange> columns);
/// Returns false, having done no round, if too few colours repeat.
bool cluster_colours(const Shard& job, const Resident& data, std::span<const ColumnRange> columns,
                     KMeansAnswer& answer);
void cluster_cells(const Shard& job, const Resident& data, std::span<const ColumnRange> columns, KMeansAnswer& answer);

void cluster_filtered(const Shard& job, const Resident& data, std::span<const ColumnRange> columns,
                      KMeansAnswer& answer);

/// Adds an array in device memory across the ranks, by way of the host.
template <class T>
void add_across(Ranks& ranks, const void* own, void* totals, std::size_t size) {
  std::vector<T> values(size);
  download({{values.data(), own, size * sizeof(T)}}, 1);
  ranks.add(std::span(values));
  upload({{totals, values.data(), size * sizeof(T)}}, 1);
}

}  // namespace kmbench::tuned::gpu
