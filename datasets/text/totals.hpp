// Rows that add up the others, as spreadsheets and reports have them.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "datasets/read.hpp"

namespace kmbench::data {

struct PointLine {
  std::size_t point = 0;
  std::size_t line = 0;
};

/// Whether the cell is a label such as Total.
bool says_total(std::string_view cell);

/// Whether a point is the sum of the others, in too many of its values for that to be chance. Less will do where the
/// rows have labels, since a total nearly always has one.
bool adds_up(const Table& table, std::size_t point, bool has_labels);

/// Drops these points if the options say that they are totals, and otherwise throws InputError. `values` are the
/// table's own.
void settle_totals(NamedTable& table, double* values, const std::vector<PointLine>& totals, const InputFile& source);

}  // namespace kmbench::data
