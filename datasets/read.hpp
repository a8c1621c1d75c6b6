// A user's own data, from a file of any supported kind.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "datasets/files.hpp"
#include "datasets/table.hpp"

namespace kmbench::data {

/// What is left unset is worked out from the file, or refused as ambiguous.
struct ReadOptions {
  std::vector<std::string> columns;     ///< names, numbers from 1, or ranges such as 2-5
  std::vector<std::string> exclude;     ///< the same
  std::vector<std::string> skip_lines;  ///< numbers from 1, or ranges
  std::optional<char> delimiter;        ///< a space stands for any run of blanks
  std::optional<char> decimal;          ///< '.' or ','
  std::optional<bool> header;
  std::optional<bool> comments;  ///< whether a line that starts with #, % or // is one
  std::optional<bool> totals;    ///< whether a row that looks like a total is one
  bool drop_missing = false;
  std::string tensor;
  std::string weights;  ///< a column, by name or number, that is read as the last, whatever `columns` says

  /// The columns of the centres or points that this table must match, as `saved_names` gives them, and their number.
  std::vector<std::string> wanted_names;
  std::size_t wanted_width = 0;
  /// False for a file of centres or weights. No flag applies to it, so no message about it names one.
  bool takes_flags = true;
  bool holds_centres = false;  ///< every column is then data, and any mark may be a name
};

struct NamedTable : Table {
  std::vector<std::string> names;    ///< of the columns, in UTF-8; empty if the file gives none
  std::vector<std::string> notices;  ///< what the user should be told: columns and lines left out
  std::vector<std::string> header;   ///< the names of all the file's columns, chosen or not

  /// The file's rows that are not points, counted from 0 and in order.
  std::vector<std::size_t> dropped;
  /// For a user who is given a value for each row.
  std::vector<std::string> row_notices;
  std::vector<double> weights;  ///< one for each point, if the format gives its rows weights
  bool has_one_unit = false;    ///< as the channels of pixels have
};

/// A file's bytes and how to read them.
struct InputFile {
  Blob file;
  std::string name;
  const ReadOptions& options;

  /// Each throws InputError, after the file's name.
  [[noreturn]] void fail(std::string_view what) const;
  [[noreturn]] void fail(std::size_t line, std::string_view what) const;
  void require_shape(std::size_t n, std::size_t d) const;
  /// The name's extension, less any ".gz".
  [[nodiscard]] std::string extension() const;
};

/// The file, unpacked if it is gzipped; "-" is standard input.
InputFile open_input(const fs::path& path, const ReadOptions& options);

/// Reads any format of docs/files.md. The values of `.npy` and safetensors files are not yet checked to be finite.
/// Throws InputError, naming the file, the place and the cause.
NamedTable read_table(const InputFile& source);
inline NamedTable read_table(const fs::path& path, const ReadOptions& options) {
  return read_table(open_input(path, options));
}

/// What messages call the file.
inline std::string display_name(const fs::path& path) { return path == "-" ? "standard input" : path.string(); }

}  // namespace kmbench::data
