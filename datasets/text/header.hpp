// Which of a text table's first rows are its title, its header, its units and its data.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "datasets/read.hpp"
#include "datasets/text/rows.hpp"

namespace kmbench::data {

struct Head {
  std::optional<std::size_t> header;  ///< the rows above it are a title, and those from it to the data are units
  std::size_t first = 0;              ///< of the data; with no header, the rows above it are a title
  std::vector<std::string> names;     ///< from the header
  std::vector<std::string> notices;
};

/// `full` is the first row with as many numbers as most have. Throws InputError if a row may be either header or data.
Head find_head(const Rows& rows, std::size_t full, bool has_commented_names, const InputFile& text);

/// With RFC 4180's doubled quotes undone.
std::vector<std::string> names_of(const Cells& cells, std::size_t width);

}  // namespace kmbench::data
