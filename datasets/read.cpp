#include "datasets/read.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <utility>

#include "datasets/gzip.hpp"
#include "datasets/image.hpp"
#include "datasets/limits.hpp"
#include "datasets/npy.hpp"
#include "datasets/resources.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/text/parse.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

void refuse_other_formats(std::string_view bytes, std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> others{{
      {"PK\x03\x04", "a zip archive, as .xlsx and .npz files are; save the table as CSV or .npy"},
      {"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
      {"PAR1\x15", "a Parquet file; save the table as CSV or .npy"},
      {"\x89HDF", "an HDF5 file; save the table as .npy"},
      {"BZh91AY", "packed with bzip2; unpack it into a pipe, and read -"},
      {"\xfd\x37zXZ", "packed with xz; unpack it into a pipe, and read -"},
      {"\x28\xb5\x2f\xfd", "packed with zstd; unpack it into a pipe, and read -"},
      {"GIF87a", "a GIF image; save it as PNG"},
      {"GIF89a", "a GIF image; save it as PNG"},
      {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"},
  }};
  for (const auto& [mark, what] : others) {
    if (bytes.starts_with(mark)) throw InputError(fmt::format("{}: it is {}", name, what));
  }
}

NamedTable pixels_of(const Blob& file, std::string_view name) {
  if (is_raw(name) && (file.bytes.empty() || file.bytes.size() % 3 != 0)) {
    throw InputError(fmt::format("{}: it has {} bytes, which is not three for each colour", name, file.bytes.size()));
  }
  const auto row = is_raw(name) ? std::optional(ImageSize{file.bytes.size() / 3, 1}) : std::nullopt;
  const Image image = parse_image(file, name, row);
  NamedTable table{image.pixels, channel_names(image)};
  for (const std::string& notice : image.notices) table.notices.push_back(fmt::format("{}: {}", name, notice));
  if (image.alpha.n > 0) table.notices.push_back(fmt::format("{}: left out its alpha; every pixel is a point", name));
  return table;
}

/// The first and last column of "3" or "2-5", counted from 1.
std::optional<std::pair<std::size_t, std::size_t>> range_of(std::string_view text) {
  const char* end = text.data() + text.size();
  std::size_t first = 0;
  std::from_chars_result read = std::from_chars(text.data(), text.data() + text.size(), first);
  std::size_t last = first;
  if (read.ec == std::errc() && read.ptr != end && *read.ptr == '-') read = std::from_chars(read.ptr + 1, end, last);
  return read.ec == std::errc() && read.ptr == end ? std::optional(std::pair(first, last)) : std::nullopt;
}

[[noreturn]] void no_such_column(std::string_view word, std::span<const std::string> names) {
  std::string known;
  for (const std::string& name : names.first(std::min<std::size_t>(names.size(), 20))) {
    if (!name.empty()) known += (known.empty() ? ", named " : ", ") + in_quotes(name);
  }
  throw InputError(fmt::format("it has no column {}; its columns are 1 to {}{}{}", in_quotes(word), names.size(), known,
                               !known.empty() && names.size() > 20 ? " and so on" : ""));
}

}  // namespace

std::vector<std::size_t> find_columns(std::span<const std::string> wanted, std::span<const std::string> names) {
  std::vector<std::size_t> columns;
  std::vector<bool> taken(names.size());
  for (const std::string& word : wanted) {
    const auto count = word.empty() ? 0 : std::ranges::count(names, word);
    if (count > 1) throw InputError(fmt::format("{} columns are named {}; choose by number", count, in_quotes(word)));
    const auto place = static_cast<std::size_t>(std::ranges::find(names, word) - names.begin()) + 1;
    const auto [first, last] = count == 1 ? std::pair(place, place) : range_of(word).value_or(std::pair(0, 0));
    if (first == 0 || first > last || last > names.size()) no_such_column(word, names);
    for (std::size_t column = first - 1; column < last; ++column) {
      if (taken[column]) throw InputError(fmt::format("--columns chooses column {} twice", column + 1));
      taken[column] = true;
      columns.push_back(column);
    }
  }
  return columns;
}

std::vector<std::size_t> chosen_columns(const ReadOptions& options, std::span<const std::string> names,
                                        std::vector<std::size_t> usual) {
  std::vector<std::size_t> columns = options.columns.empty() ? std::move(usual) : find_columns(options.columns, names);
  if (options.weights.empty()) return columns;
  std::vector<std::size_t> weights;
  try {
    weights = find_columns({&options.weights, 1}, names);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--weights {} is not a file, and {}", in_quotes(options.weights), error.what()));
  }
  if (weights.size() > 1) throw InputError(fmt::format("--weights {} is not one column", in_quotes(options.weights)));
  std::erase(columns, weights.front());
  if (columns.empty()) throw InputError("--weights takes the only column, which leaves nothing to cluster");
  columns.push_back(weights.front());
  return columns;
}

NamedTable with_columns(NamedTable table, std::string_view name, const ReadOptions& options) try {
  if (options.columns.empty() && options.weights.empty()) return table;
  std::vector<std::string> names = std::exchange(table.names, {});
  const bool named = !names.empty();
  names.resize(table.d);
  std::vector<std::size_t> all(table.d);
  std::iota(all.begin(), all.end(), 0);
  const std::vector<std::size_t> columns = chosen_columns(options, names, all);
  static_cast<Table&>(table) = take_columns(table, columns);
  for (std::size_t c = 0; named && c < columns.size(); ++c) table.names.push_back(names[columns[c]]);
  return table;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", name, error.what()));
}

Table take_columns(const Table& table, std::span<const std::size_t> columns) {
  require_memory(static_cast<double>(table.n * columns.size() * size_of(table.type)), "choosing columns");
  return make_table(table.type, table.n, columns.size(), [&](auto* out) {
    const auto* x = static_cast<const Pointee<decltype(out)>*>(table.data);
    for (std::size_t i = 0; i < table.n; ++i) {
      for (const std::size_t column : columns) *out++ = x[i * table.d + column];
    }
  });
}

NamedTable read_table(const fs::path& path, const ReadOptions& options) {
  const Blob file = read_file(path);
  const std::string name = display_name(path);
  if (is_raw(name)) return with_columns(pixels_of(file, name), name, options);
  // A growing string holds up to three times its text for a moment.
  const Blob plain = is_gzip(file.bytes) ? Blob::of(gunzip(file.bytes, name, usable_bytes() / 3)) : file;
  const std::string extension = extension_of(name);
  if (is_npy(plain.bytes) || extension == ".npy") return with_columns({parse_npy(plain, name)}, name, options);
  // A column named P2 opens as a PGM image does.
  const bool text = plain.bytes.starts_with('P') && (extension == ".csv" || extension == ".tsv" || extension == ".txt");
  if (is_image(plain.bytes) && !text) return with_columns(pixels_of(plain, name), name, options);
  refuse_other_formats(plain.bytes, name);
  return parse_text(plain, name, options);
}

}  // namespace kmbench::data
