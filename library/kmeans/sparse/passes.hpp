// What a fit does to sparse rows: the driver's assigner, and the passes around it. The labels and centres have the bits
// that dense rows would give. All arrays are in host memory.
#pragma once

#include "library/kmeans/job.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine::sparse {

/// The job and the rows must outlive it.
std::unique_ptr<Assigner> make_assigner(const Job& job, const JobRows& rows);

/// Adds each row to its cluster's sums.
void add_rows(const JobRows& rows, const Labels& labels, const SumLayout& layout, std::size_t k, std::uint64_t* sums);

/// Each row's squared distance from its centre, right to rounding.
void measure(const JobRows& rows, std::span<const double> centres, const Labels& labels, double* distances);

/// Up to `count` rows that empty clusters may take, the farthest first.
std::vector<KeyedRow> farthest_rows(const JobRows& rows, const Job& job, std::size_t count);

}  // namespace kmbench::engine::sparse
