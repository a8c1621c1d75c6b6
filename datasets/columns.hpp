// Which of a file's columns are read.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "datasets/read.hpp"

namespace kmbench::data {

/// The first and last number of "3" or "2-5", where 1 <= first <= last.
std::optional<std::pair<std::size_t, std::size_t>> range_of(std::string_view text);

/// The places of `wanted` among columns with these names, which may be empty. A name comes before a number.
std::vector<std::size_t> find_columns(std::span<const std::string> wanted, std::span<const std::string> names);

/// As in `column 2 ("mass")`.
std::string column_title(std::span<const std::string> names, std::size_t c);

struct ColumnChoice {
  std::vector<std::size_t> columns;  ///< with any column of weights last
  /// The others that nothing in the options accounts for. A reader says why it leaves them out.
  std::vector<std::size_t> unexplained;
  bool is_usual = false;
};

/// Those that the options or the centres name, or else the `usual` ones; less the excluded.
ColumnChoice choose_columns(const InputFile& source, std::span<const std::string> names,
                            std::vector<std::size_t> usual);

/// Gives the table the names of those columns, and a notice that the unexplained ones were left out, and `why`.
void name_columns(NamedTable& table, const InputFile& source, std::span<const std::string> names,
                  const ColumnChoice& choice, std::string_view why);

/// Takes out the leading columns that only number the rows. `values` are the table's own, in float64.
void leave_out_counters(NamedTable& table, double* values, const InputFile& source);

/// A table that has been read whole, cut down to the chosen columns and, if asked, to the rows with no missing value.
NamedTable select_from(NamedTable table, const InputFile& source);

/// A copy of those columns, in that order.
Table take_columns(const Table& table, std::span<const std::size_t> columns);

}  // namespace kmbench::data
