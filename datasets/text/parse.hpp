#pragma once

#include <string_view>

#include "datasets/read.hpp"

namespace kmbench::data {

/// Reads CSV, TSV or text separated by blanks, as float64. docs/data.md has the rules.
NamedTable parse_text(const Blob& file, std::string_view name, const ReadOptions& options);

}  // namespace kmbench::data
