// The first rows of a text table, from which its layout is worked out.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "datasets/text/scanner.hpp"

namespace kmbench::data {

struct Row {
  Scanner start;
  Cells cells;
  std::string_view comment;  ///< the comment line above it, if there is one
  std::size_t numbers = 0;
  std::size_t number_bytes = 0;
  std::size_t words = 0;  ///< cells that are neither numbers nor missing

  /// Without empty cells at the end.
  [[nodiscard]] std::size_t filled() const {
    std::size_t count = cells.size();
    while (count > 0 && cells[count - 1].empty()) --count;
    return count;
  }
  [[nodiscard]] bool is_text() const { return numbers == 0 && words > 0; }
};
using Rows = std::vector<Row>;

}  // namespace kmbench::data
