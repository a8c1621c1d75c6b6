// From a request and its points to an answer. Nothing here prints a result or writes a file.
#pragma once

#include <string>
#include <vector>

#include "bench/support/text.hpp"
#include "datasets/scaling.hpp"
#include "kmbench/kmbench.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::bench {

/// Throws InputError unless `name` is empty, or an implementation that can run inside this program, here.
void require_usable(Problem problem, const std::string& name);

/// The table itself, or a float32 copy if it has a type that the usable implementation of that name does not take.
data::Table readable_by(Problem problem, const std::string& name, const data::Table& table, int threads);

/// The engine's complaint about the table's values, with the row as the file counts it, and the flag for a missing
/// value.
std::string in_terms_of_file(const DataError& error, const data::NamedTable& table);

/// `start` is empty, or the centres that --init gave. Refuses a job that memory cannot hold, and shows progress.
Fit cluster(const Points& points, const FitOptions& asked, const std::vector<double>& start);

/// The options of a second call, which only labels points by the centres that a first one found.
FitOptions for_labelling(FitOptions options);

/// `cluster` on the scaled points. The start and the centres are in the points' own units, and the inertia is not.
Fit cluster_scaled(const Points& points, const FitOptions& asked, const std::vector<double>& start,
                   const data::Scaling& scaling);

}  // namespace kmbench::bench
