// What a fit checks of its options and of the caller's arrays before it begins.
#pragma once

#include "kmbench/fit.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine {

/// As `check_fit`. With `ranks`, the points and the weights are this rank's. It leaves the values of a start and of
/// weights that are on a GPU to the fit.
Shape validate_fit(const Points& points, const FitOptions& options, int threads, const Shards* ranks = nullptr);

/// Throws InputError unless the caller's arrays can be used where they lie. Without `labelled`, only centres are
/// written.
void require_places(const ContextState& context, const FitOptions& options, const FitOutput& output, const Shape& shape,
                    bool labelled = true);

/// Throws InputError unless the options suit sparse rows, and there is memory for k dense centres.
void require_sparse_fit(const JobRows& rows, const FitOptions& options, std::size_t k);

/// Throws DataError unless centres in a GPU's memory are finite.
void require_finite_start(RowKernels& kernels, const Points& start);

/// Throws InputError unless there are no weights, or one for each of n points.
void require_weight_count(std::span<const double> weights, std::size_t n);

}  // namespace kmbench::engine
