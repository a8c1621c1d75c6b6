// GPT-2's token table (OpenAI, 2019; modified MIT licence): the tensor wte.weight, 50,257 rows of 768 float32 values.
#pragma once

#include <string>

#include "datasets/files.hpp"
#include "datasets/recipe.hpp"

namespace kmbench::data {

/// The .npy file in KMBENCH_DATA_DIR, else in the cache, else downloaded into the cache. Throws InputError with the
/// reason if there is none.
fs::path find_gpt2(bool may_download);

/// Marks the recipe as missing when the table cannot be had.
std::string resolve_gpt2(Recipe& recipe, bool may_download);

/// The first n rows and d columns. Throws InputError if the file's checksum is not the published tensor's.
Table read_gpt2(const Recipe& recipe, int threads);

}  // namespace kmbench::data
