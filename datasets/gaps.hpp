// Rows with a missing value: an error, unless --drop-missing leaves them out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "datasets/read.hpp"

namespace kmbench::data {

/// What a user can do about a cell that is missing, or that holds something else than a number.
std::string cell_remedy(const ReadOptions& options, bool is_missing);

/// Adds the notice of how many rows were dropped, or throws if that is all of them. `gaps` counts each of the file's
/// columns' missing values.
void report_dropped(NamedTable& table, const InputFile& source, std::span<const std::size_t> gaps);

/// Drops the rows that hold NaN or an infinity, or throws at the first. `columns` are the table's places in the file.
void settle_gaps(NamedTable& table, const InputFile& source, std::span<const std::size_t> columns);

/// A point's row in the file, both counted from 0.
std::size_t row_of_point(std::size_t point, std::span<const std::size_t> dropped);

/// Calls `visit(point)` for each of the file's rows in turn, with `no_point` for a dropped one.
inline constexpr std::size_t no_point = SIZE_MAX;
template <class Visit>
void for_each_row(std::size_t points, std::span<const std::size_t> dropped, const Visit& visit) {
  for (std::size_t row = 0, passed = 0; row < points + dropped.size(); ++row) {
    const bool is_dropped = passed < dropped.size() && dropped[passed] == row;
    visit(is_dropped ? no_point : row - passed);
    passed += is_dropped ? 1 : 0;
  }
}

}  // namespace kmbench::data
