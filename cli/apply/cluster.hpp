// From a request and its points to an answer. Nothing here prints a result or writes a file.
#pragma once

#include <optional>
#include <string>

#include "bench/support/text.hpp"
#include "datasets/read.hpp"
#include "kmbench/kmbench.hpp"

namespace kmbench::bench {

/// Throws InputError unless `name` is empty, or an implementation that can run inside this program, here.
void require_usable(Problem problem, const std::string& name);

/// The table itself, or a float32 copy if it has a type that the usable implementation of that name does not take.
data::Table readable_by(Problem problem, const std::string& name, const data::Table& table, int threads);

/// The table that --init names; nothing if it names a method. Throws InputError if -k is missing or disagrees.
std::optional<data::NamedTable> read_start(const FitOptions& options);

/// That table as centres for points with `d` columns of these names. Columns of the same names in another order are
/// put in the points' order.
std::vector<double> centres_from(const data::NamedTable& start, std::size_t d, const Strings& names);

/// `start` is empty, or the centres that --init gave.
FitOptions with_start(FitOptions options, std::span<const double> start, std::size_t d);

/// With such a start. Refuses a job that memory cannot hold, and shows progress.
Fit cluster(const Points& points, const FitOptions& asked, const std::vector<double>& start);

}  // namespace kmbench::bench
