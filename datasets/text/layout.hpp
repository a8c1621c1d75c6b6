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
  Scanner above;                   ///< at the end of the header, its units or the title, or else at the text's start
  Scanner body;                    ///< at the first row of data; only comments and empty rows come between the two
  std::vector<std::string> names;  ///< one for each column; empty ones where the file gives none
  bool has_header = false;
  std::size_t empty_above = 0;  ///< how many of the empty rows before the body are not the table's
  std::size_t blank_above = 0;  ///< the same of the blank lines
  std::vector<std::string> notices;
};

/// Throws InputError if the text holds no table, or can be read in two ways.
Layout find_layout(const InputFile& text);

}  // namespace kmbench::data
