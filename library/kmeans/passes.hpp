// Passes over all of a job's rows, a piece at a time. No result depends on the pieces, the backend or the threads.
#pragma once

#include <functional>
#include <string>

#include "library/kmeans/job.hpp"
#include "library/kmeans/job_rows.hpp"
#include "library/kmeans/lowest_rows.hpp"

namespace kmbench::engine {

/// Throws, as a job that is too large even for chunks, unless so much of the backend's memory can be had.
void require_room(JobRows& rows, std::size_t bytes);

/// Finds the nearest centre of each piece's points, by the table of strategies. The centres are in the backend's
/// memory, and `known` is the host's copy, or empty. Returns the last strategy's name, if one was needed.
std::string label_pieces(JobRows& rows, const double* centres, std::size_t k, std::span<const double> known,
                         std::string_view strategy, const std::function<void(const LabelledPiece&)>& body);

/// In host memory.
struct MeasuredPiece {
  std::size_t first = 0;
  Labels labels;
  std::span<const double> distances;  ///< squared and interleaved
};
void measure_pieces(JobRows& rows, std::span<const double> centres,
                    const std::function<void(const MeasuredPiece&)>& body);

/// Writes each row's squared distance from its centre, of k. The centres are in the backend's memory.
void measure_rows(JobRows& rows, const double* centres, std::size_t k, const Labels& labels, Memory labels_memory,
                  double* distances, Memory memory);

/// Adds a piece to the exact sums of k clusters, which are in the backend's memory.
void add_piece(JobRows& rows, const LabelledPiece& piece, const SumLayout& layout, std::size_t k, std::uint64_t* sums);

/// Of all the ranks: up to `count` rows that empty clusters may take, the farthest first.
std::vector<KeyedRow> farthest_rows(JobRows& rows, const Job& job, Memory labels_memory, std::size_t count);

/// Of the columns, over all the ranks, as `tol` takes it.
double mean_variance(JobRows& rows);

/// Of all the ranks. The centres are in the backend's memory, and the labels are this rank's.
double inertia_of(JobRows& rows, const double* centres, std::size_t k, const Labels& labels, Memory labels_memory);

}  // namespace kmbench::engine
