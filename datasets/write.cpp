#include "datasets/write.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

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

/// Calls `add(text, i)` for each row, and writes the text out in pieces.
template <class Add>
void write_rows(const AtomicFile& file, std::string text, std::size_t n, const Add& add) {
  for (std::size_t i = 0; i < n; ++i) {
    add(text, i);
    if (text.size() < 1 << 20) continue;
    file.write(text);
    text.clear();
  }
  file.write(text);
}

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
  write_rows(file, header_of(names, delimiter), points.n, [&](std::string& text, std::size_t i) {
    for (std::size_t c = 0; c < points.d; ++c) append(text, points.at(i, c), c + 1 < points.d ? delimiter : '\n');
  });
}

void write_labels(const AtomicFile& file, const Labels& labels, std::size_t row) {
  if (wants_npy(file)) {
    file.write(npy_header(labels, row));
    return file.write({static_cast<const char*>(labels.data), labels.bytes()});
  }
  write_rows(file, {}, labels.n, [&](std::string& text, std::size_t i) { append(text, labels.at(i), '\n'); });
}

void write_neighbours(const AtomicFile& file, const NearestAnswer& answer) {
  const std::size_t n = answer.neighbours.size();
  if (wants_npy(file)) {
    return write_rows(file, npy_header(Points{nullptr, Element::float64, n, 2}), n,
                      [&](std::string& bytes, std::size_t i) {
                        const std::array<double, 2> row{static_cast<double>(answer.neighbours[i]), answer.distances[i]};
                        bytes.append(reinterpret_cast<const char*>(row.data()), sizeof row);
                      });
  }
  const char delimiter = delimiter_for(file);
  write_rows(file, fmt::format("neighbor{}distance\n", delimiter), n, [&](std::string& text, std::size_t i) {
    append(text, answer.neighbours[i], delimiter);
    append(text, answer.distances[i], '\n');
  });
}

}  // namespace kmbench::data
