// How a text table is laid out, worked out from its first rows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "datasets/read.hpp"
#include "datasets/text/scanner.hpp"

namespace kmbench::data {

struct Layout {
  char delimiter = blanks;
  Scanner body;                    ///< at the first row of data
  std::vector<std::string> names;  ///< one for each column; empty ones where the file gives none
  std::string_view comment;        ///< the last comment line before the body
  bool has_header = false;
  std::size_t empty_above = 0;  ///< how many of the empty rows before the body are not the table's
  std::vector<std::string> notices;
};

/// Throws InputError if the text holds no table, or can be read in two ways.
Layout find_layout(const InputFile& text);

}  // namespace kmbench::data
