// What becomes of the results that a folder holds when another run comes.
#pragma once

#include <optional>

#include "bench/record/results.hpp"
#include "datasets/files.hpp"

namespace kmbench::bench {

inline data::fs::path previous_path(const data::fs::path& path) { return path.string() + ".previous"; }

/// Whether any row ran, well or not.
bool has_outcomes(const Results& results);

/// Nothing if there is no such file, or it is empty. Throws InputError if it holds anything but results.
std::optional<Results> read_earlier(const data::fs::path& path);

/// Renames the file, which holds `earlier`, to NAME.json.previous. A file of that name is given up only if `earlier`
/// measured all its rows again, on the same hardware and under the same label. Otherwise it gets the first free name of
/// NAME.json.previous.1, .2 and so on.
void set_aside(const data::fs::path& path, const Results& earlier);

}  // namespace kmbench::bench
