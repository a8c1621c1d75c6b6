// UCI Covertype (Blackard, 1998; CC BY 4.0): 581,012 rows of 54 features.
#pragma once

#include <string>

#include "datasets/files.hpp"
#include "datasets/recipe.hpp"

namespace kmbench::data {

/// The file in KMBENCH_DATA_DIR, else in the cache, else downloaded into the cache. Throws InputError with the reason
/// if there is none.
fs::path find_covtype(bool may_download);

/// Renames the recipe to "covtype-synthetic" when the real table cannot be had.
std::string resolve_covtype(Recipe& recipe, bool may_download);

/// The first n rows and d columns. Throws InputError if the file's checksum is not the published table's.
Table read_covtype(const Recipe& recipe, int threads);

/// Generated data of the same shape: ten whole-number measurements, then two groups of 0/1 indicator columns.
Table synthetic_covtype(const Recipe& recipe, int threads);

}  // namespace kmbench::data
