#include "datasets/sparse.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/text/lines.hpp"
#include "datasets/text/number.hpp"

namespace kmbench::data {
namespace {

constexpr std::string_view market_banner = "%%matrixmarket";

bool is_market(std::string_view text) { return lower_case(text.substr(0, market_banner.size())) == market_banner; }

double sparse_value(const InputFile& text, const Lines& lines, std::string_view word) {
  const std::optional<Number> number = number_in(word);
  if (number && number->mark != ',' && std::abs(number->value) <= max_magnitude) return number->value;
  text.fail(lines.number(), fmt::format("{} is not a finite number of at most 1e100", in_quotes(word)));
}

class MarketReader {
 public:
  explicit MarketReader(const InputFile& text) : text_(text), lines_(text.file.bytes) {
    const std::string banner = lower_case(lines_.next().value_or(""));
    const std::vector<std::string_view> kind = words_of(banner);
    const auto is = [&](std::size_t at, std::initializer_list<std::string_view> words) {
      return kind.size() == 5 && std::ranges::count(words, kind[at]) > 0;
    };
    if (!is(1, {"matrix"}) || !is(2, {"coordinate", "array"}) ||
        !is(3, {"real", "double", "integer", "unsigned-integer", "pattern"}) ||
        !is(4, {"general", "symmetric", "skew-symmetric"}))
      text.fail(1, fmt::format("{} does not announce a matrix of real numbers",
                               in_quotes(banner.substr(market_banner.size()))));
    is_array_ = is(2, {"array"});
    is_pattern_ = is(3, {"pattern"}) && !is_array_;
    mirror_ = is(4, {"general"}) ? 0 : 1;
    if (is(4, {"skew-symmetric"})) mirror_ = -1;
  }

  SparseTable read() {
    const std::vector<std::string_view> sizes = next_words(is_array_ ? 2 : 3);
    const std::size_t n = number(sizes[0], 1, SIZE_MAX);
    const std::size_t d = number(sizes[1], 1, SIZE_MAX);
    text_.require_shape(n, d);
    if (mirror_ != 0 && n != d) text_.fail(lines_.number(), "a symmetric matrix must be square");
    require_memory(64 * static_cast<double>(n), "reading " + text_.name);
    for (std::size_t column = 0; is_array_ && column < d; ++column) {
      const std::size_t first = mirror_ == 0 ? 0 : column + (mirror_ < 0 ? 1 : 0);
      for (std::size_t row = first; row < n; ++row) add(row, column, sparse_value(text_, lines_, next_words(1)[0]));
    }
    for (std::size_t left = is_array_ ? 0 : number(sizes[2], 0, SIZE_MAX); left > 0; --left) {
      const std::vector<std::string_view> words = next_words(is_pattern_ ? 2 : 3);
      const std::size_t row = number(words[0], 1, n) - 1;
      const std::size_t column = number(words[1], 1, d) - 1;
      add(row, column, is_pattern_ ? 1 : sparse_value(text_, lines_, words[2]));
    }
    if (lines_.next_filled('%')) text_.fail(lines_.number(), "it has more entries than its line of sizes says");
    return by_rows(n, d);
  }

 private:
  struct Entry {
    std::uint32_t row;
    std::uint32_t column;
    double value;
  };

  std::vector<std::string_view> next_words(std::size_t count) {
    const std::optional<std::string_view> line = lines_.next_filled('%');
    if (!line) text_.fail("it ends before all its entries; it may have been cut short");
    std::vector<std::string_view> words = words_of(*line);
    if (words.size() != count)
      text_.fail(lines_.number(), fmt::format("it needs {} numbers here, and has {}", count, words.size()));
    return words;
  }

  [[nodiscard]] std::size_t number(std::string_view word, std::size_t least, std::size_t most) const {
    const std::optional<std::size_t> count = count_in(word);
    if (count && *count >= least && *count <= most) return *count;
    text_.fail(lines_.number(), fmt::format("{} is not a whole number from {} {}", in_quotes(word), least,
                                            most == SIZE_MAX ? "on" : fmt::format("to {}", most)));
  }

  void add(std::size_t row, std::size_t column, double value) {
    if (value == 0) return;
    entries_.push_back({static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(column), value});
    if (mirror_ != 0 && row != column)
      entries_.push_back({entries_.back().column, entries_.back().row, mirror_ * value});
  }

  [[nodiscard]] SparseTable by_rows(std::size_t n, std::size_t d) const {
    SparseTable table{d, true, std::vector<std::int64_t>(n + 2), std::vector<std::int64_t>(entries_.size()),
                      std::vector<double>(entries_.size())};
    for (const Entry& entry : entries_) ++table.row_starts[entry.row + std::size_t{2}];
    std::partial_sum(table.row_starts.begin(), table.row_starts.end(), table.row_starts.begin());
    for (const Entry& entry : entries_) {
      const auto at = static_cast<std::size_t>(table.row_starts[entry.row + std::size_t{1}]++);
      table.columns[at] = entry.column;
      table.values[at] = entry.value;
    }
    table.row_starts.pop_back();
    return table;
  }

  const InputFile& text_;
  Lines lines_;
  bool is_array_ = false;
  bool is_pattern_ = false;
  int mirror_ = 0;  ///< the factor of an entry's image across the diagonal
  std::vector<Entry> entries_;
};

/// Its pairs, without the label, any query's number and any comment.
std::vector<std::string_view> svmlight_pairs(std::string_view line) {
  std::vector<std::string_view> words = words_of(line.substr(0, line.find('#')));
  if (!words.empty() && words.front().find(':') == std::string_view::npos) words.erase(words.begin());
  if (!words.empty() && words.front().starts_with("qid:")) words.erase(words.begin());
  return words;
}

/// Times of day look like pairs too, so one pair must have another form than theirs.
bool looks_like_svmlight(std::string_view text) {
  Lines lines(text);
  bool has_telling_pair = false;
  for (int seen = 0; seen < 100; ++seen) {
    const std::optional<std::string_view> line = lines.next_filled('#');
    if (!line) break;
    for (const std::string_view pair : svmlight_pairs(*line)) {
      const std::size_t colon = pair.find(':');
      const std::optional<Number> value =
          colon != std::string_view::npos ? number_in(pair.substr(colon + 1)) : std::nullopt;
      if (!value || value->mark == ',' || !count_in(pair.substr(0, colon))) return false;
      has_telling_pair |= colon > 2 || pair.size() != colon + 3 || value->mark != 0;
    }
  }
  return has_telling_pair;
}

SparseTable read_svmlight(const InputFile& text) {
  SparseTable table{.states_width = false};
  Lines lines(text.file.bytes);
  while (const std::optional<std::string_view> line = lines.next_filled('#')) {
    const std::vector<std::string_view> pairs = svmlight_pairs(*line);
    if (pairs.size() + 1 >= max_columns)
      text.fail(lines.number(), fmt::format("a row may have up to {} pairs", max_columns - 2));
    for (const std::string_view pair : pairs) {
      const std::size_t colon = pair.find(':');
      const std::optional<std::size_t> column = count_in(pair.substr(0, colon));
      if (!column || colon == std::string_view::npos)
        text.fail(lines.number(), fmt::format("{} is not an index:value pair", in_quotes(pair)));
      if (*column >= max_columns)
        text.fail(lines.number(),
                  fmt::format("it has the index {}, and the limit is {} columns", *column, max_columns));
      table.d = std::max(table.d, *column + 1);
      table.columns.push_back(static_cast<std::int64_t>(*column));
      table.values.push_back(sparse_value(text, lines, pair.substr(colon + 1)));
    }
    table.row_starts.push_back(std::ssize(table.values));
  }
  if (table.d == 0) text.fail("it has no index:value pair");
  table.notices.push_back(fmt::format("{}: read as svmlight, without its labels", text.name));
  return table;
}

}  // namespace

bool is_sparse_text(const InputFile& text) {
  const std::string extension = text.extension();
  return is_market(text.file.bytes) || extension == ".svm" || extension == ".svmlight" || extension == ".libsvm" ||
         looks_like_svmlight(text.file.bytes);
}

SparseTable read_sparse_text(const InputFile& text) {
  return is_market(text.file.bytes) ? MarketReader(text).read() : read_svmlight(text);
}

}  // namespace kmbench::data
