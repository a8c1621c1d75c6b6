// The first rows of a text table, from which its layout is worked out.
#pragma once

#include <algorithm>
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

/// A column is one of numbers if its first cell that is not missing is a number.
class ColumnKinds {
 public:
  explicit ColumnKinds(std::size_t width) : known_(width), numeric_(width) {}

  /// Rows come in order. Cells beyond the width are passed over.
  void add(const Cells& cells) {
    for (std::size_t c = 0; c < std::min(cells.size(), known_.size()); ++c) {
      if (known_[c] || is_missing(cells[c])) continue;
      known_[c] = true;
      numeric_[c] = number_in(cells[c]).has_value();
    }
  }
  [[nodiscard]] bool all_known() const { return std::ranges::count(known_, false) == 0; }
  [[nodiscard]] const std::vector<bool>& numeric() const { return numeric_; }

 private:
  std::vector<bool> known_;
  std::vector<bool> numeric_;
};

}  // namespace kmbench::data
