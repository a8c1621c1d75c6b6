#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "datasets/formats/cloud.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"

namespace kmbench::data {
namespace {

struct PlyElement {
  std::string_view name;
  std::size_t count = 0;
  std::vector<Field> fields;
  /// For each field that is a list, the type of its length; for the others, one of size 0.
  std::vector<StoredType> lengths;

  [[nodiscard]] bool has_list() const {
    return std::ranges::any_of(lengths, [](const StoredType& type) { return type.size > 0; });
  }
};

class PlyReader {
 public:
  explicit PlyReader(const InputFile& source) : source_(source), lines_(source.file.bytes) {
    lines_.next();
    while (read_header_line()) {
    }
    if (format_ != "ascii" && format_ != "binary_little_endian" && format_ != "binary_big_endian")
      source.fail(fmt::format("its PLY format is {}, which is not ascii or binary", in_quotes(format_)));
  }

  NamedTable read() {
    const auto vertices = std::ranges::find(elements_, "vertex", &PlyElement::name);
    if (vertices == elements_.end() || vertices->fields.empty()) source_.fail("its PLY header declares no vertices");
    if (vertices->has_list()) source_.fail("its vertices have a list as a property; save them without it");
    if (format_ == "ascii") {
      for (const PlyElement& element : std::span(elements_.begin(), vertices)) pass_lines(element);
      NamedTable table = read_text_cloud(source_, vertices->fields, lines_, vertices->count);
      // With too low a count of vertices, the last of them pass for other elements, and some lines are left over.
      for (const PlyElement& element : std::span(vertices + 1, elements_.end())) pass_lines(element, true);
      if (lines_.next_filled('\0')) source_.fail(lines_.number(), "there are more lines than its PLY header promises");
      return table;
    }
    for (PlyElement& element : std::span(elements_.begin(), vertices)) pass_bytes(element);
    const std::size_t point_bytes = interleave(vertices->fields);
    require_points(source_, vertices->count, point_bytes, body_.size());
    const bool last = std::all_of(vertices + 1, elements_.end(), [](const PlyElement& e) { return e.count == 0; });
    if (last && body_.size() / point_bytes > vertices->count && body_.size() - vertices->count * point_bytes > 2)
      source_.fail(fmt::format("it holds more than the {} vertices that its header promises", vertices->count));
    return read_binary_cloud(source_, vertices->fields, body_, vertices->count);
  }

 private:
  [[nodiscard]] StoredType type_named(std::string_view name) const {
    struct Named {
      std::string_view old_name;
      std::string_view name;
      char kind;
      std::size_t size;
    };
    constexpr std::array<Named, 10> types{{{"char", "int8", 'i', 1},
                                           {"uchar", "uint8", 'u', 1},
                                           {"short", "int16", 'i', 2},
                                           {"ushort", "uint16", 'u', 2},
                                           {"int", "int32", 'i', 4},
                                           {"uint", "uint32", 'u', 4},
                                           {"long", "int64", 'i', 8},
                                           {"ulong", "uint64", 'u', 8},
                                           {"float", "float32", 'f', 4},
                                           {"double", "float64", 'f', 8}}};
    for (const Named& type : types) {
      if (name == type.old_name || name == type.name) return {type.kind, type.size, format_ == "binary_big_endian"};
    }
    source_.fail(lines_.number(), fmt::format("{} is not one of PLY's types", in_quotes(name)));
  }

  /// Returns false after the last.
  bool read_header_line() {
    const auto line = lines_.next();
    if (!line || source_.file.bytes.size() - lines_.rest().size() > max_line_bytes)
      source_.fail("its PLY header has no end_header");
    const std::vector<std::string_view> words = words_of(*line);
    const std::string_view key = words.empty() ? "" : words[0];
    if (key == "end_header") {
      // Binary data may open with a line feed, so the first line says how lines end.
      const auto end = static_cast<std::size_t>(line->end() - source_.file.bytes.begin());
      const bool lone_return = source_.file.bytes[3] == '\r' && source_.file.bytes[4] != '\n';
      body_ = lone_return ? source_.file.bytes.substr(std::min(end + 1, source_.file.bytes.size())) : lines_.rest();
      return false;
    }
    if (key == "format" && words.size() >= 2) {
      format_ = words[1];
    } else if (key == "element" && words.size() == 3 && count_in(words[2])) {
      elements_.push_back({words[1], *count_in(words[2])});
    } else if (key == "property" && !elements_.empty() && words.size() >= 3 &&
               words.size() == (words[1] == "list" ? 5 : 3)) {
      PlyElement& element = elements_.back();
      if (element.fields.size() == max_columns)
        source_.fail(lines_.number(), fmt::format("it has more than the limit of {} columns", max_columns));
      element.fields.push_back({as_utf8(words.back()), type_named(words[words.size() - 2])});
      element.lengths.push_back(words.size() == 5 ? type_named(words[2]) : StoredType());
    } else if (key == "format" || key == "element" || key == "property") {
      source_.fail(lines_.number(), fmt::format("{} is not a line of a PLY header", in_quotes(*line)));
    }
    return true;
  }

  [[noreturn]] void fail_inside(const PlyElement& element) const {
    source_.fail(fmt::format("it ends inside its PLY element {}; it was cut short", in_quotes(element.name)));
  }

  void pass_lines(const PlyElement& element, bool may_end = false) {
    for (std::size_t i = 0; i < element.count && !element.fields.empty(); ++i) {
      if (lines_.next_filled('#')) continue;
      if (may_end) return;
      fail_inside(element);
    }
  }

  void pass_bytes(PlyElement& element) {
    const auto pass = [&](double count, std::size_t size) {
      if (!(count >= 0 && count * static_cast<double>(size) <= static_cast<double>(body_.size()))) fail_inside(element);
      body_.remove_prefix(size == 0 ? 0 : static_cast<std::size_t>(count) * size);
    };
    if (!element.has_list()) return pass(static_cast<double>(element.count), interleave(element.fields));
    for (std::size_t i = 0; i < element.count; ++i) {
      for (std::size_t f = 0; f < element.fields.size(); ++f) {
        const StoredType& length = element.lengths[f];
        const char* at = body_.data();
        pass(1, length.size);
        pass(length.size == 0 ? 1 : length.value_at(at), element.fields[f].type.size);
      }
    }
  }

  const InputFile& source_;
  Lines lines_;
  std::string_view format_;
  std::vector<PlyElement> elements_;
  std::string_view body_;
};

}  // namespace

bool is_ply(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, 4096);
  return trimmed(Lines(head).next().value_or("")) == "ply" && head.find("format ") != std::string_view::npos;
}

NamedTable read_ply(const InputFile& source) { return PlyReader(source).read(); }

}  // namespace kmbench::data
