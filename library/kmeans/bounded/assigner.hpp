// The assigner for clusters of bounded size.
#pragma once

#include "library/kmeans/bounded/transport.hpp"
#include "library/kmeans/job.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine {

/// Throws InputError unless all the rows are here, with memory to spare.
void require_bounded_fit(const JobRows& rows);

/// The bounds must be such as can be met. The job and the rows must outlive it.
std::unique_ptr<Assigner> bounded_assigner(const Job& job, JobRows& rows, SizeBounds bounds);

}  // namespace kmbench::engine
