#pragma once

#include "datasets/read.hpp"

namespace kmbench::data {

/// Reads CSV, TSV or text separated by blanks, as float64. docs/files.md has the rules.
NamedTable parse_text(const InputFile& text);

}  // namespace kmbench::data
