// `--init FILE`: centres that were saved, or written by hand.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bench/support/text.hpp"
#include "datasets/read.hpp"
#include "datasets/scaling.hpp"
#include "kmbench/kmbench.hpp"

namespace kmbench::bench {

struct SavedCentres : data::NamedTable {
  data::Scaling scaling;  ///< of the fit that saved them
};

/// The file that --init names; empty if it names a method.
std::string start_file(const FitOptions& options);

/// The table that --init names; nothing if it names a method. Throws InputError if -k is missing or disagrees.
std::optional<SavedCentres> read_start(const FitOptions& options);

/// With its columns in the order of the points', which have these names or none. Throws InputError if they differ,
/// unless the user has `chosen` the points' columns.
SavedCentres matched(SavedCentres start, std::size_t d, const Strings& names, bool chosen = false);

/// `start` is empty, or the centres that --init gave.
FitOptions with_start(FitOptions options, std::span<const double> start, std::size_t d);

}  // namespace kmbench::bench
