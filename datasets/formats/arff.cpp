#include <fmt/core.h>

#include <algorithm>

#include "datasets/formats/collector.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/text/lines.hpp"

namespace kmbench::data {
namespace {

/// One line, as words that commas or blanks part. Either kind of quote may be around a word, and % starts a comment.
class ArffLine {
 public:
  ArffLine(std::string_view text, std::size_t number, const InputFile& source)
      : rest_(text), number_(number), source_(source) {}

  [[noreturn]] void fail(std::string_view what) const { source_.fail(number_, what); }
  [[nodiscard]] bool at_end() const { return rest_.empty() || rest_.front() == '%'; }

  bool take(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_ = trimmed(rest_.substr(1));
    return true;
  }

  /// Without its quotes. It is empty at a comma or a brace.
  std::string_view word() {
    const char quote = rest_.starts_with('\'') || rest_.starts_with('"') ? rest_.front() : '\0';
    std::size_t end = quote != 0 ? 1 : std::min(rest_.size(), rest_.find_first_of(" \t,{}"));
    for (; quote != 0 && end < rest_.size() && rest_[end] != quote; ++end) end += rest_[end] == '\\' ? 1 : 0;
    if (quote != 0 && end >= rest_.size()) fail("a quote is never closed");
    const std::string_view word = quote != 0 ? rest_.substr(1, end - 1) : rest_.substr(0, end);
    rest_ = trimmed(rest_.substr(quote != 0 ? end + 1 : end));
    return word;
  }

 private:
  std::string_view rest_;
  std::size_t number_;
  const InputFile& source_;
};

struct Attributes {
  std::vector<std::string> names;
  std::vector<std::size_t> numeric;
  std::vector<std::string_view> zeros;  ///< what a sparse row means by leaving each out

  void add(ArffLine& line) {
    if (names.size() == max_columns) line.fail(fmt::format("it has more than the limit of {} columns", max_columns));
    std::string name = as_utf8(line.word());
    for (std::size_t at = 0; (at = name.find('\\', at)) != std::string::npos;) name.erase(at++, 1);
    names.push_back(std::move(name));
    if (line.take('{')) return zeros.push_back(line.word());
    const std::string_view word = line.word();
    const std::string type = lower_case(word.substr(0, word.find_first_of("[%")));
    if (type == "numeric" || type == "real" || type == "integer") {
      numeric.push_back(zeros.size());
    } else if (type != "string" && type != "date") {
      line.fail(fmt::format("the attribute {} has the type {}; only numeric, nominal, string and date ones are read",
                            in_quotes(names.back()), in_quotes(word)));
    }
    zeros.emplace_back("0");
  }
};

Attributes read_attributes(Lines& lines, const InputFile& text) {
  Attributes attributes;
  while (const auto filled = lines.next_filled('%')) {
    ArffLine line(*filled, lines.number(), text);
    const std::string key = lower_case(line.word());
    if (key == "@data") return attributes;
    if (key == "@attribute") attributes.add(line);
    if (!key.starts_with('@') && !key.starts_with('#')) line.fail("this line is neither a declaration nor under @data");
  }
  text.fail("its ARFF header has no @data line");
}

void read_sparse(ArffLine& line, std::vector<std::string_view>& cells) {
  for (std::size_t next = 0; !line.take('}'); line.take(',')) {
    if (line.at_end()) line.fail("the sparse row has no closing brace");
    const std::string_view word = line.word();
    const std::size_t c = count_in(word).value_or(SIZE_MAX);
    if (c < next || c >= cells.size())
      line.fail(fmt::format("{} is not the place of a later attribute, counted from 0", in_quotes(word)));
    cells[c] = line.word();
    next = c + 1;
  }
  line.take(',');
}

/// Returns whether a weight in braces follows the cells.
bool read_dense(ArffLine& line, std::vector<std::string_view>& cells, std::size_t width) {
  cells.clear();
  while (!line.at_end()) {
    if (line.take('{')) return true;
    if (cells.size() > width) line.fail(fmt::format("the row has more cells than the {} attributes", width));
    cells.push_back(line.word());
    line.take(',');
  }
  return false;
}

}  // namespace

bool is_arff(std::string_view text) {
  Lines lines(text);
  std::optional<std::string_view> line = lines.next_filled('%');
  while (line && line->starts_with('#')) line = lines.next_filled('%');
  const std::string start = lower_case(line.value_or("").substr(0, 11));
  return start.starts_with("@relation") || start == "@attribute " || start == "@attribute\t";
}

NamedTable read_arff(const InputFile& text) {
  Lines lines(text.file.bytes);
  const Attributes attributes = read_attributes(lines, text);
  Collector collector(text, attributes.names, attributes.numeric);
  std::vector<std::string_view> cells;
  bool weighted = false;
  while (const auto filled = lines.next_filled('%')) {
    ArffLine line(*filled, lines.number(), text);
    if (line.take('{')) {
      cells = attributes.zeros;
      read_sparse(line, cells);
      if (line.take('{')) {
        weighted = true;
      } else if (!line.at_end()) {
        line.fail("text follows the sparse row's closing brace");
      }
    } else if (read_dense(line, cells, attributes.names.size())) {
      weighted = true;
    }
    collector.add(lines.number(), cells);
  }
  NamedTable table = std::move(collector).finish("not declared as numeric");
  if (weighted)
    table.notices.push_back(fmt::format("{}: the weights in braces after its rows are not used", text.name));
  return table;
}

}  // namespace kmbench::data
