#include "datasets/write.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "datasets/gaps.hpp"
#include "datasets/npy.hpp"
#include "datasets/painting.hpp"
#include "datasets/text/number.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

bool wants_npy(const AtomicFile& file) { return extension_of(file.path()) == ".npy"; }

char delimiter_for(const AtomicFile& file) {
  const std::string extension = extension_of(file.path());
  if (extension == ".tsv") return '\t';
  return extension == ".txt" || extension == ".xyz" ? ' ' : ',';
}

template <class Number>
void append(std::string& text, Number number, char after) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr).push_back(after);
}

template <class Value>
void append_bytes(std::string& bytes, const Value& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Writes rows out in large pieces.
class RowWriter {
 public:
  RowWriter(const AtomicFile& file, std::string header) : file_(file), text_(std::move(header)) {}

  /// The text to append the next row to.
  std::string& next() {
    if (text_.size() >= 1 << 20) flush();
    return text_;
  }
  void flush() {
    file_.write(text_);
    text_.clear();
  }

 private:
  const AtomicFile& file_;
  std::string text_;
};

std::string cell_of(const std::string& name) {
  std::string cell;
  for (const char letter : name) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(" \t\r\n,;|\"#%/") == std::string::npos ? cell : '"' + cell + '"';
}

std::string header_of(std::span<const std::string> names, char delimiter) {
  std::string text;
  for (const std::string& name : saved_names(names)) text += cell_of(name) + delimiter;
  if (!text.empty()) text.back() = '\n';
  return text;
}

}  // namespace

void require_table_name(const fs::path& path) {
  constexpr std::array<std::string_view, 7> others{".gz", ".npz", ".xlsx", ".json", ".parquet", ".h5", ".zip"};
  if (image_format(path) == ImageFormat::none && std::ranges::count(others, extension_of(path)) == 0) return;
  throw InputError(
      fmt::format("{}: this is written as text or .npy; end its name in .csv, .tsv, .txt or .npy", path.string()));
}

std::vector<std::string> saved_names(std::span<const std::string> names) {
  std::vector<std::string> saved(names.begin(), names.end());
  for (std::size_t c = 0; c < saved.size(); ++c) {
    std::string& name = saved[c];
    if (name.empty()) name = fmt::format("column{}", c + 1);
    if (name.find_first_of("=+-@\t\r") == 0 || number_in(name) || is_stand_in(name)) name.insert(0, 1, '\'');
  }
  return saved;
}

void write_table(const AtomicFile& file, const Points& points, std::span<const std::string> names) {
  if (wants_npy(file)) {
    file.write(npy_header(points));
    return file.write({static_cast<const char*>(points.data), points.bytes()});
  }
  const char delimiter = delimiter_for(file);
  RowWriter writer(file, header_of(names, delimiter));
  for (std::size_t i = 0; i < points.n; ++i) {
    std::string& text = writer.next();
    for (std::size_t c = 0; c < points.d; ++c) append(text, points.at(i, c), c + 1 < points.d ? delimiter : '\n');
  }
  writer.flush();
}

void write_labels(const AtomicFile& file, const Labels& labels, std::size_t row) {
  if (wants_npy(file)) {
    file.write(npy_header(labels, row));
    return file.write({static_cast<const char*>(labels.data), labels.bytes()});
  }
  write_row_labels(file, labels, {});
}

void write_row_labels(const AtomicFile& file, const Labels& labels, std::span<const std::size_t> dropped) {
  const bool npy = wants_npy(file);
  RowWriter writer(file, npy ? npy_header({'i', sizeof(std::int32_t)}, labels.n + dropped.size()) : "");
  for_each_row(labels.n, dropped, [&](std::size_t i) {
    const std::int32_t label = i == no_point ? -1 : static_cast<std::int32_t>(labels.at(i));
    npy ? append_bytes(writer.next(), label) : append(writer.next(), label, '\n');
  });
  writer.flush();
}

void write_row_distances(const AtomicFile& file, std::span<const double> squares,
                         std::span<const std::size_t> dropped) {
  const bool npy = wants_npy(file);
  RowWriter writer(file, npy ? npy_header({'f', sizeof(double)}, squares.size() + dropped.size()) : "");
  for_each_row(squares.size(), dropped, [&](std::size_t i) {
    const double distance = i == no_point ? std::numeric_limits<double>::quiet_NaN() : std::sqrt(squares[i]);
    npy ? append_bytes(writer.next(), distance) : append(writer.next(), distance, '\n');
  });
  writer.flush();
}

void write_neighbours(const AtomicFile& file, const NeighbourTable& table, NeighbourColumns columns) {
  const std::size_t k = table.k;
  const std::size_t n = table.answer.neighbours.size() / k;
  const bool npy = wants_npy(file);
  const char delimiter = delimiter_for(file);
  const std::size_t begin = columns == NeighbourColumns::distances ? k : 0;
  const std::size_t end = columns == NeighbourColumns::neighbours ? k : 2 * k;
  std::vector<std::string> names;
  for (std::size_t c = begin; c < end; ++c)
    names.push_back((c < k ? "neighbor" : "distance") + (k > 1 ? fmt::format("_{}", c % k + 1) : ""));
  const StoredType type{end == k ? 'i' : 'f', sizeof(double)};
  RowWriter writer(file,
                   npy ? npy_header(type, n + table.dropped_queries.size(), end - begin) : header_of(names, delimiter));
  const auto put = [&](auto value, std::size_t c) {
    if (!npy) return append(writer.next(), value, c + 1 < end ? delimiter : '\n');
    type.kind == 'i' ? append_bytes(writer.next(), value) : append_bytes(writer.next(), static_cast<double>(value));
  };
  for_each_row(n, table.dropped_queries, [&](std::size_t i) {
    for (std::size_t c = begin; c < k; ++c)
      put(i == no_point
              ? -1
              : static_cast<std::int64_t>(row_of_point(table.answer.neighbours[i * k + c], table.dropped_points)),
          c);
    for (std::size_t c = k; c < end; ++c)
      put(i == no_point ? std::numeric_limits<double>::quiet_NaN() : table.answer.distances[i * k + c - k], c);
  });
  writer.flush();
}

void write_pairs(const AtomicFile& file, const RadiusResult& found, std::span<const std::size_t> dropped_points,
                 std::span<const std::size_t> dropped_queries) {
  const bool npy = wants_npy(file);
  const char delimiter = delimiter_for(file);
  const std::vector<std::string> names{"query", "neighbor", "distance"};
  RowWriter writer(file, npy ? npy_header({'f', sizeof(double)}, found.neighbours.size(), names.size())
                             : header_of(names, delimiter));
  const auto put = [&](auto value, char after) {
    npy ? append_bytes(writer.next(), static_cast<double>(value)) : append(writer.next(), value, after);
  };
  for (std::size_t query = 0; query + 1 < found.starts.size(); ++query) {
    for (std::size_t at = found.starts[query]; at < found.starts[query + 1]; ++at) {
      put(row_of_point(query, dropped_queries), delimiter);
      put(row_of_point(found.neighbours[at], dropped_points), delimiter);
      put(found.distances[at], '\n');
    }
  }
  writer.flush();
}

}  // namespace kmbench::data
