#include <fmt/core.h>

#include <algorithm>

#include "datasets/formats/collector.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/text/lines.hpp"
#include "datasets/text/number.hpp"

namespace kmbench::data {
namespace {

/// One line, as words that commas or blanks part. Either kind of quote may be around a word, and % starts a comment.
class ArffLine {
 public:
  ArffLine(std::string_view text, std::size_t number, const InputFile& source)
      : rest_(text), number_(number), source_(source) {}

  [[noreturn]] void fail(std::string_view what) const { source_.fail(number_, what); }
  [[nodiscard]] bool at_end() const { return rest_.empty() || rest_.front() == '%'; }
  [[nodiscard]] bool at(char mark) const { return rest_.starts_with(mark); }

  bool take(char mark) {
    if (!at(mark)) return false;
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

  /// A value that is not a number. Where it is not quoted, it may have blanks in it, as "Class 1" has.
  std::string_view label() {
    if (at('\'') || at('"')) return word();
    const std::string_view cell = rest_.substr(0, rest_.find_first_of("\t,{}"));
    const std::string_view label = cell.substr(0, cell.find(" %"));
    rest_ = trimmed(rest_.substr(label.size()));
    return trimmed(label);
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

  [[nodiscard]] bool is_numeric(std::size_t c) const { return std::ranges::binary_search(numeric, c); }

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

void read_sparse(ArffLine& line, const Attributes& attributes, std::vector<std::string_view>& cells) {
  cells = attributes.zeros;
  for (std::size_t next = 0; !line.take('}'); line.take(',')) {
    if (line.at_end()) line.fail("the sparse row has no closing brace");
    const std::string_view word = line.word();
    const std::size_t c = count_in(word).value_or(SIZE_MAX);
    if (c < next || c >= cells.size())
      line.fail(fmt::format("{} is not the place of a later attribute, counted from 0", in_quotes(word)));
    cells[c] = attributes.is_numeric(c) ? line.word() : line.label();
    next = c + 1;
  }
  line.take(',');
}

/// A row with no commas has blanks between its cells, and so none inside them.
void read_dense(ArffLine& line, const Attributes& attributes, bool has_commas, std::vector<std::string_view>& cells) {
  const std::size_t width = attributes.names.size();
  cells.clear();
  while (!line.at_end() && !line.at('{')) {
    if (cells.size() > width) line.fail(fmt::format("the row has more cells than the {} attributes", width));
    cells.push_back(has_commas && !attributes.is_numeric(cells.size()) ? line.label() : line.word());
    line.take(',');
  }
}

/// What is left of a row after its cells: a weight in braces, or nothing, which is 1.
double read_weight(ArffLine& line) {
  double weight = 1;
  if (line.take('{')) {
    const std::string_view word = line.word();
    weight = number_in(word).value_or(Number{-1}).value;
    if (weight < 0 || weight > max_magnitude || !line.take('}'))
      line.fail(fmt::format("the weight in braces is {}; it must be a number from 0 to 1e100", in_quotes(word)));
  }
  if (!line.at_end()) line.fail("text follows the row's closing brace");
  return weight;
}

std::size_t count_rows(Lines lines) {
  std::size_t count = 0;
  while (lines.next_filled('%')) ++count;
  return count;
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
  // A sparse file can be far smaller than its table.
  collector.reserve(count_rows(lines));
  std::vector<std::string_view> cells;
  std::vector<double> weights;
  while (const auto filled = lines.next_filled('%')) {
    ArffLine line(*filled, lines.number(), text);
    if (line.take('{')) {
      read_sparse(line, attributes, cells);
    } else {
      read_dense(line, attributes, filled->substr(0, filled->find('%')).find(',') != std::string_view::npos, cells);
    }
    const double weight = read_weight(line);
    if (collector.add(lines.number(), cells)) weights.push_back(weight);
  }
  NamedTable table = std::move(collector).finish("not declared as numeric");
  if (std::ranges::any_of(weights, [](double weight) { return weight != 1; })) table.weights = std::move(weights);
  return table;
}

}  // namespace kmbench::data
