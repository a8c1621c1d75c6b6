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

/// As in `column 2 ("mass")`.
std::string column_title(std::span<const std::string> names, std::size_t c);

/// The same for the first few of a list.
std::string column_titles(std::span<const std::string> names, std::span<const std::size_t> columns);

/// The first few, each in quotes, and the remedy if one of them was not UTF-8.
std::string names_in_quotes(std::span<const std::string> names);

/// The place in `given` of each of `wanted`, whatever their case and however their words are parted. Nothing unless the
/// two have the same names.
std::optional<std::vector<std::size_t>> order_by_name(std::span<const std::string> wanted,
                                                      std::span<const std::string> given);

struct ColumnChoice {
  std::vector<std::size_t> columns;  ///< with any column of weights last
  /// The others that nothing in the options accounts for. A reader says why it leaves them out.
  std::vector<std::size_t> unexplained;
  bool is_usual = false;
};

/// Those that the options or the other file name, or else the `usual` ones; less the excluded.
ColumnChoice choose_columns(const InputFile& source, std::span<const std::string> names,
                            std::vector<std::size_t> usual);

/// Gives the table the names of those columns, and a notice that the unexplained ones were left out, and `why`.
void name_columns(NamedTable& table, const InputFile& source, std::span<const std::string> names,
                  const ColumnChoice& choice, std::string_view why);

/// A table that has been read whole, cut down to the chosen columns and, if asked, to the rows with no missing value.
NamedTable select_from(NamedTable table, const InputFile& source);

/// A copy of those columns, in that order.
Table take_columns(const Table& table, std::span<const std::size_t> columns);

}  // namespace kmbench::data
