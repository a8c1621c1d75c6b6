// A user's own data, from a file of any supported kind.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "datasets/files.hpp"
#include "datasets/table.hpp"

namespace kmbench::data {

/// What is left unset is worked out from the file, or refused as ambiguous.
struct ReadOptions {
  std::vector<std::string> columns;  ///< names, numbers from 1, or ranges such as 2-5
  std::optional<char> delimiter;     ///< a space stands for any run of blanks
  std::optional<char> decimal;       ///< '.' or ','
  std::optional<bool> header;
  std::string weights;  ///< a column, by name or number, that is read as the last, whatever `columns` says
};

struct NamedTable : Table {
  std::vector<std::string> names;    ///< of the columns, in UTF-8; empty if the file gives none
  std::vector<std::string> notices;  ///< what the user should be told: columns and lines left out
  std::vector<std::string> header;   ///< of a text file: the names of all its columns, chosen or not
};

/// Reads text, `.npy` or an image's pixels, gzipped or not, by what the file holds; "-" is standard input. Values from
/// `.npy` are not yet checked to be finite. Throws InputError, naming the file, the place and the cause.
NamedTable read_table(const fs::path& path, const ReadOptions& options);

/// The places of `wanted` among columns with these names, which may be empty. A name comes before a number.
std::vector<std::size_t> find_columns(std::span<const std::string> wanted, std::span<const std::string> names);

/// Those that the options choose, or else the `usual` ones, and then any column of weights.
std::vector<std::size_t> chosen_columns(const ReadOptions& options, std::span<const std::string> names,
                                        std::vector<std::size_t> usual);

/// A table that has been read, cut down to those. Throws InputError, naming the file.
NamedTable with_columns(NamedTable table, std::string_view name, const ReadOptions& options);

/// A copy of those columns, in that order.
Table take_columns(const Table& table, std::span<const std::size_t> columns);

/// What messages call the file.
inline std::string display_name(const fs::path& path) { return path == "-" ? "standard input" : path.string(); }

}  // namespace kmbench::data
