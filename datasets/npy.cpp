#include "datasets/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <string>
#include <vector>

#include "datasets/limits.hpp"
#include "datasets/stored.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

struct Header : StoredType {
  bool column_major = false;
  std::size_t n = 0;
  std::size_t d = 1;
  std::string_view body;
};

/// The text after a key of the header's Python dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::size_t start = dictionary.find_first_not_of(": '\"", dictionary.find(':', dictionary.find(key)));
  if (start == std::string_view::npos) throw InputError(fmt::format("its header has no \"{}\"", key));
  return dictionary.substr(start);
}

void read_type(std::string_view text, Header& header) {
  if (text.starts_with('[')) throw InputError("it holds records; save the numeric fields as a plain 2-D array");
  text = text.substr(0, text.find_first_of("'\""));
  if (text.size() >= 3) {
    header.big_endian = text[0] == '>';
    header.kind = text[1];
    std::from_chars(text.data() + 2, text.data() + text.size(), header.size);
  }
  const bool whole = std::string_view("bui").find(header.kind) != std::string_view::npos && header.size <= 8;
  const bool real = header.kind == 'f' && header.size >= 2 && header.size <= sizeof(long double);
  if (std::has_single_bit(header.size) && (whole || real || (header.kind == 'V' && header.size == 2))) return;
  const std::string_view what = header.kind == 'c' ? "complex numbers" : "text, dates or objects";
  throw InputError(fmt::format("it holds {} (type \"{}\"), not real numbers", what, text.substr(0, 20)));
}

void read_shape(std::string_view text, Header& header) {
  text = text.substr(0, text.find(')'));
  std::vector<std::size_t> sizes;
  for (std::size_t at = 0; (at = text.find_first_not_of("(, L", at)) != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(text.data() + at, text.data() + text.size(), sizes.emplace_back());
    if (error != std::errc()) throw InputError("its header has a shape that is not a list of sizes");
    at = static_cast<std::size_t>(end - text.data());
  }
  if (sizes.empty() || sizes.size() > 2) {
    throw InputError(fmt::format("it has {} dimensions; reshape it to rows and columns", sizes.size()));
  }
  header.n = sizes.front();
  header.d = sizes.size() == 2 ? sizes.back() : 1;
}

Header read_header(std::string_view bytes) {
  if (!is_npy(bytes) || bytes.size() < 12) throw InputError("it is not a .npy file");
  if (bytes[6] < 1 || bytes[6] > 3) throw InputError("its version of the .npy format is not 1, 2 or 3");
  const std::size_t start = bytes[6] == 1 ? 10 : 12;
  std::size_t length = 0;
  std::memcpy(&length, bytes.data() + 8, start - 8);
  if (length > bytes.size() - start) throw InputError("it ends inside its header");
  const std::string_view dictionary = bytes.substr(start, length);

  Header header;
  header.body = bytes.substr(start + length);
  read_type(value_of(dictionary, "descr"), header);
  header.column_major = value_of(dictionary, "fortran_order").starts_with("True");
  read_shape(value_of(dictionary, "shape"), header);
  if (header.n == 0 || header.d == 0) {
    throw InputError(fmt::format("it is empty: {} rows of {} columns", header.n, header.d));
  }
  if (header.n > header.body.size() / header.size / header.d) {
    throw InputError(
        fmt::format("its header promises {} rows of {} columns, but only {} bytes follow; it was cut short", header.n,
                    header.d, header.body.size()));
  }
  require_shape(header.n, header.d);
  return header;
}

Header read_header(const Blob& file, std::string_view name) try {
  return read_header(file.bytes);
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", name, error.what()));
}

std::string header_text(char kind, std::size_t item, const std::string& shape) {
  std::string dictionary = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                       item == 1 ? '|' : '<', kind, item, shape);
  // The body starts 128 bytes in, where a mapping of it is aligned.
  dictionary.resize(117, ' ');
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + dictionary + '\n';
}

}  // namespace

Points npy_shape(const Blob& file, std::string_view name) {
  const Header header = read_header(file, name);
  return {nullptr, header.element(), header.n, header.d};
}

Table parse_npy(const Blob& file, std::string_view name, std::size_t first, std::size_t last) {
  const Header header = read_header(file, name);
  last = std::min(last, header.n);
  first = std::min(first, last);
  const std::size_t size = header.size;
  const std::size_t row_step = header.column_major ? size : header.d * size;
  return table_from({header, header.body.data() + first * row_step, last - first, header.d, row_step,
                     header.column_major ? header.n * size : size},
                    file, name);
}

std::string npy_header(const Points& points) {
  const char real = points.type == Element::bfloat16 ? 'V' : 'f';
  return header_text(is_whole(points.type) ? 'u' : real, size_of(points.type),
                     fmt::format("{}, {}", points.n, points.d));
}

std::string npy_header(const Labels& labels, std::size_t row) {
  return header_text('u', labels.width,
                     row == 0 ? fmt::format("{},", labels.n) : fmt::format("{}, {}", labels.n / row, row));
}

std::string npy_header(StoredType type, std::size_t n, std::size_t columns) {
  return header_text(type.kind, type.size, columns == 0 ? fmt::format("{},", n) : fmt::format("{}, {}", n, columns));
}

void write_npy(const fs::path& path, const Points& points, bool durable) {
  write_file(path, {npy_header(points), {static_cast<const char*>(points.data), points.bytes()}}, durable);
}

void write_npy(const fs::path& path, const Labels& labels, bool durable) {
  write_file(path, {npy_header(labels), {static_cast<const char*>(labels.data), labels.bytes()}}, durable);
}

}  // namespace kmbench::data
