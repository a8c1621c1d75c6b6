#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <map>

#include "datasets/formats/cloud.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"

extern "C" {
#include <lzf.h>
}

namespace kmbench::data {
namespace {

class PcdReader {
 public:
  explicit PcdReader(const InputFile& source) : source_(source), lines_(source.file.bytes) {
    while (!entries_.contains("DATA")) {
      const auto line = lines_.next_filled('#');
      if (!line || source.file.bytes.size() - lines_.rest().size() > max_line_bytes)
        source.fail("its PCD header has no DATA line");
      const std::vector<std::string_view> words = words_of(*line);
      entries_[words[0] == "COLUMNS" ? "FIELDS" : words[0]].assign(words.begin() + 1, words.end());
    }
    if (entries_["FIELDS"].empty()) source.fail("its PCD header has no FIELDS");
    for (std::size_t f = 0; f < entries_["FIELDS"].size(); ++f) add_field(f);
  }

  NamedTable read() {
    const std::size_t n = point_count();
    const std::string_view data = entries_["DATA"].empty() ? "" : entries_["DATA"][0];
    if (data == "ascii") {
      // The library's own writer leaves the padding out.
      if (words_of(Lines(lines_).next_filled('#').value_or("")).size() != fields_.size())
        std::erase_if(fields_, [](const Field& field) { return field.name.empty(); });
      NamedTable table = read_text_cloud(source_, fields_, lines_, n);
      if (lines_.next_filled('#'))
        source_.fail(lines_.number(), fmt::format("there are more than the {} points that its header promises", n));
      return table;
    }
    const std::size_t point_bytes = interleave(fields_);
    if (data == "binary_compressed") return read_compressed(n, point_bytes);
    if (data != "binary")
      source_.fail(fmt::format("its PCD DATA is {}, and not ascii, binary or binary_compressed", in_quotes(data)));
    return read_binary_cloud(source_, fields_, binary_body(n, point_bytes), n);
  }

 private:
  /// A field's word on a line that old versions leave out.
  std::string_view word(std::string_view key, std::size_t f, std::string_view otherwise) {
    const std::vector<std::string_view>& words = entries_[key];
    if (!words.empty() && words.size() != entries_["FIELDS"].size())
      source_.fail(
          fmt::format("its PCD header has {} FIELDS, and {} of {}", entries_["FIELDS"].size(), words.size(), key));
    return words.empty() ? otherwise : words[f];
  }

  void add_field(std::size_t f) {
    const std::string name = as_utf8(entries_["FIELDS"][f]);
    const std::string kind = lower_case(word("TYPE", f, "F"));
    const std::size_t size = count_in(word("SIZE", f, "4")).value_or(0);
    const auto count = count_in(word("COUNT", f, "1"));
    if (!count || !std::has_single_bit(size) || size > 8 || !(kind == "i" || kind == "u" || (kind == "f" && size >= 2)))
      source_.fail(fmt::format("its PCD field {} has no valid TYPE, SIZE and COUNT", in_quotes(name)));
    if (*count > max_columns - fields_.size())
      source_.fail(fmt::format("it has more than the limit of {} columns", max_columns));
    if (*count > 1 && name.size() > 256)
      source_.fail(fmt::format("its PCD field {} has too long a name", in_quotes(name)));
    for (std::size_t i = 0; i < *count; ++i) {
      const std::string own = *count == 1 ? name : fmt::format("{}_{}", name, i);
      fields_.push_back({name == "_" ? "" : own, {kind[0], size}});
      groups_.emplace_back(i, *count);
    }
  }

  std::size_t point_count() {
    const auto number = [&](std::string_view key) -> std::optional<std::size_t> {
      if (entries_[key].empty()) return std::nullopt;
      const auto count = count_in(entries_[key][0]);
      if (!count || *count > max_points) {
        source_.fail(fmt::format("its PCD header has {} {}, and the limit is {} points", key,
                                 in_quotes(entries_[key][0]), max_points));
      }
      return count;
    };
    const auto points = number("POINTS");
    const auto width = number("WIDTH");
    const std::size_t grid = width.value_or(0) * number("HEIGHT").value_or(1);
    if (fields_.empty() || (!points && !width)) source_.fail("its PCD header has no POINTS, or no values for them");
    if (points && grid != 0 && *points != grid)
      source_.fail(fmt::format("its PCD header has POINTS {}, but WIDTH times HEIGHT is {}", *points, grid));
    return points.value_or(grid);
  }

  /// The library's writer leaves zeros after the points. Before version 0.7 it put them after the header, up to a page.
  std::string_view binary_body(std::size_t n, std::size_t point_bytes) {
    constexpr std::size_t page = 4096;
    const std::string_view file = source_.file.bytes;
    const std::string_view body = lines_.rest();
    require_points(source_, n, point_bytes, body.size());
    const std::size_t bytes = n * point_bytes;
    const std::size_t first = body.find_first_not_of('\0');
    const std::size_t last = body.find_last_not_of(std::string_view("\0\r\n", 3));
    if (last == std::string_view::npos || last < bytes) return body;
    if (file.size() == page + bytes && first >= body.size() - bytes) return file.substr(page);
    source_.fail(fmt::format("it holds more than the {} points that its header promises", n));
  }

  /// Each field's values come together, packed with LZF.
  NamedTable read_compressed(std::size_t n, std::size_t point_bytes) {
    std::string_view body = lines_.rest();
    std::array<std::uint32_t, 2> sizes{};
    if (body.size() >= sizeof sizes) std::memcpy(sizes.data(), body.data(), sizeof sizes);
    const auto [packed, plain] = sizes;
    constexpr std::size_t lzf_ratio = 88;  // the most that the format can do
    if (packed == 0 || packed > body.size() - sizeof sizes)
      source_.fail("it ends inside its compressed points; it was cut short");
    if (plain != n * point_bytes || plain > packed * lzf_ratio)
      source_.fail(fmt::format("its compressed data does not hold the {} points that its header promises", n));
    require_memory(plain, source_.name + ": unpacking it");
    std::vector<char> bytes(plain);
    if (lzf_decompress(body.data() + sizeof sizes, packed, bytes.data(), plain) != plain)
      source_.fail("its compressed points are damaged");
    for (std::size_t f = 0; f < fields_.size(); ++f) {
      Field& field = fields_[f];
      const auto [place, count] = groups_[f];
      const std::size_t inside = place * field.type.size;
      field.offset = (field.offset - inside) * n + inside;
      field.step = count * field.type.size;
    }
    return read_binary_cloud(source_, fields_, {bytes.data(), bytes.size()}, n);
  }

  const InputFile& source_;
  Lines lines_;
  std::map<std::string_view, std::vector<std::string_view>> entries_;
  std::vector<Field> fields_;                                ///< one for each value of a field
  std::vector<std::pair<std::size_t, std::size_t>> groups_;  ///< each one's place in its field, and the field's COUNT
};

}  // namespace

bool is_pcd(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, 1 << 16);
  const std::vector<std::string_view> words = words_of(Lines(head).next_filled('#').value_or(""));
  return !words.empty() && (words[0] == "VERSION" || words[0] == "FIELDS" || words[0] == "COLUMNS") &&
         (head.starts_with("# .PCD") || head.find("\nDATA ") != std::string_view::npos);
}

NamedTable read_pcd(const InputFile& source) { return PcdReader(source).read(); }

}  // namespace kmbench::data
