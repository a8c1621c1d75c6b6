// Only the columns of numbers tell the rows apart. The first row with words and no numbers there names them, and every
// row under it is data, however much of it is missing, unless it holds units. Any other reading is left to the user.
#include "datasets/text/header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <span>
#include <tuple>

#include "datasets/text/encoding.hpp"
#include "datasets/text/lines.hpp"
#include "datasets/text/numeric_names.hpp"
#include "datasets/text/units.hpp"

namespace kmbench::data {
namespace {

/// The table's columns, as its rows from the full one on show them.
struct Model {
  const Row& row;
  std::vector<bool> numeric;

  explicit Model(std::span<const Row> body) : row(body.front()) {
    std::size_t width = row.cells.size();
    for (const Row& other : body) width = std::max(width, other.filled());
    ColumnKinds kinds(width);
    for (const Row& other : body) kinds.add(other.cells);
    numeric = kinds.numeric();
  }
};

/// As in 443nm, which is a likelier name than a value.
bool has_letter_after_digit(std::string_view cell) {
  return std::ranges::adjacent_find(
             cell, [](char a, unsigned char b) { return is_digit(a) && std::isalpha(b) != 0; }) != cell.end();
}

/// A row, set against the table's columns. The counts are of its cells in the columns of numbers.
struct Aligned {
  Cells cells;
  bool fits = false;       ///< it has a cell for each column
  bool complete = true;    ///< of the columns of numbers, only the first may be empty
  bool has_gap = false;    ///< an empty cell after a filled one, in any column
  bool has_label = false;  ///< text in a column that is not of numbers
  std::size_t numbers = 0;
  std::size_t words = 0;
  std::size_t distinct_words = 0;
  std::size_t units = 0;
  std::size_t letters = 0;  ///< the words of one byte
  std::size_t figures = 0;

  Aligned(const Row& row, const Model& model, bool holds_centres) : cells(row.cells) {
    const Cells& data = model.row.cells;
    // R's write.table has no name for its column of quoted row names.
    if (cells.size() + 1 == data.size() && row.is_text() && row.start.rest().starts_with('"') &&
        model.row.start.rest().starts_with('"')) {
      cells.insert(cells.begin(), std::string_view());
    }
    fits = row.filled() <= model.numeric.size() && cells.size() >= model.row.filled();
    const std::size_t width = std::min(cells.size(), model.numeric.size());
    for (std::size_t c = 0; c < width; ++c) {
      has_label = has_label || (!model.numeric[c] && has_letter_or_digit(cells[c]));
      has_gap = has_gap || (c > 0 && c < model.row.filled() && cells[c].empty() && !cells[c - 1].empty());
    }
    std::set<std::string_view> distinct;
    for (std::size_t c = 0; c < width; ++c) {
      if (!model.numeric[c]) continue;
      if (count(cells[c], holds_centres)) distinct.insert(cells[c]);
      complete = complete && (c == 0 || !cells[c].empty());
    }
    distinct_words = distinct.size();
    // This line tells Excel the delimiter.
    complete = complete && !cells[0].starts_with("sep=");
    // An unnamed index may be the only column of numbers.
    const bool over_index = cells[0].empty() && (data[0] == "0" || data[0] == "1") && model.row.numbers == 1;
    if (words == 0 && over_index && row.words + 1 == data.size()) words = 1;
  }

  [[nodiscard]] bool is_words() const { return words > 0 && numbers == 0; }
  [[nodiscard]] bool may_name() const { return fits && is_words(); }
  /// A title, or a line that names groups of columns, leaves some out or repeats itself.
  [[nodiscard]] auto fitness_as_header() const {
    return std::tuple(complete, complete ? 0 : words, !has_gap, distinct_words == words);
  }
  /// As "Anna,<0.1,<5" and "Anna,unknown,unknown" do.
  [[nodiscard]] bool resembles_data() const {
    return 2 * figures >= words || (distinct_words == 1 && words > 1 && units == 0);
  }

 private:
  /// Returns whether the cell is a word. A mark such as % is one here, though in a row of data it is a missing value.
  bool count(std::string_view cell, bool holds_centres) {
    if (number_in(cell)) {
      ++numbers;
      return false;
    }
    const bool unit = is_unit(cell) || (is_rule(cell) && !has_label);
    if (!unit && is_missing(cell) && (!holds_centres || cell.empty() || is_stand_in(cell))) return false;
    ++words;
    units += unit ? 1 : 0;
    letters += cell.size() == 1 ? 1 : 0;
    figures += !has_letter_after_digit(cell) && is_figure(cell) ? 1 : 0;
    return true;
  }
};

class HeadFinder {
 public:
  HeadFinder(const Rows& rows, std::size_t full, const InputFile& text)
      : rows_(rows), full_(full), text_(text), options_(text.options) {
    const Model model{std::span(rows).subspan(full)};
    for (std::size_t r = 0; r <= full; ++r) aligned_.emplace_back(rows[r], model, options_.holds_centres);
  }

  Head find(bool has_commented_names) {
    if (options_.header == false) return head_;
    head_.header = row_of_names();
    head_.first = head_.header ? after_units(*head_.header + 1) : after_title();
    const bool named = head_.header && aligned_[*head_.header].complete;
    if (!named && (options_.header == true || is_numbered_by_pandas())) {
      take_row_as_header();
    } else if (!options_.header && options_.takes_flags) {
      question_numbers(named || has_commented_names);
    }
    if (head_.first == rows_.size()) text_.fail("it holds a header and no rows");
    if (head_.header) {
      require_sure_header(*head_.header);
      const Row& data = rows_[std::max(head_.first, full_)];
      head_.names = names_of(aligned_[*head_.header].cells, std::max(rows_[*head_.header].filled(), data.filled()));
    }
    describe();
    return head_;
  }

 private:
  [[nodiscard]] std::size_t line_of(std::size_t r) const { return rows_[r].start.line(); }

  [[nodiscard]] std::size_t empty_lines_above(std::size_t r) const {
    const auto passed = [&](std::size_t row) { return rows_[row].start.blank_lines() + rows_[row].start.empty_rows(); };
    return passed(r) - passed(r - 1);
  }

  /// The first of the rows that no empty line parts from this one. A file may have one between all its rows.
  [[nodiscard]] std::size_t start_of_block(std::size_t r) const {
    const std::size_t last = rows_.size() - 1;
    const std::size_t usual = full_ < last ? std::min(empty_lines_above(full_ + 1), empty_lines_above(last)) : 0;
    while (r > 0 && empty_lines_above(r) <= usual) --r;
    return r;
  }

  /// In the last block of lines that may name the columns, the first that does so as well as any.
  [[nodiscard]] std::optional<std::size_t> row_of_names() const {
    std::size_t end = full_;
    while (end > 0 && !aligned_[end - 1].may_name()) --end;
    if (end == 0) return std::nullopt;
    std::size_t best = end - 1;
    for (std::size_t r = best; r-- > start_of_block(end - 1);) {
      if (aligned_[r].may_name() && aligned_[r].fitness_as_header() >= aligned_[best].fitness_as_header()) best = r;
    }
    return best;
  }

  /// A row of data would have a label like the others', or words that are not units. Single letters may be grades.
  [[nodiscard]] bool holds_units(const Aligned& row) const {
    if (!row.is_words() || row.figures > 0 || row.resembles_data()) return false;
    if (row.has_label) return row.units == row.words && row.letters < row.words;
    return aligned_[full_].has_label || 2 * row.units >= row.words;
  }

  [[nodiscard]] std::size_t after_units(std::size_t r) const {
    while (r < full_ && holds_units(aligned_[r])) ++r;
    return r;
  }

  /// Whether the first row is short, and says how many follow, as in .xyz files and word2vec's.
  [[nodiscard]] bool opens_with_count() const {
    const Row& row = rows_[0];
    if (full_ != 1 || aligned_[0].fits || !std::ranges::all_of(row.cells, [](auto c) { return !!count_in(c); }))
      return false;
    std::size_t count = 0;
    for (Scanner scanner = rows_[1].start; scanner.next_row_past_comments(); scanner.take_row()) ++count;
    return count == count_in(row.cells[0]);
  }

  [[nodiscard]] std::size_t after_title() const {
    if (opens_with_count()) return 1;
    std::size_t r = full_;
    while (r > 0 && (aligned_[r - 1].fits || !rows_[r - 1].is_text())) --r;
    return r;
  }

  /// pandas writes ",0,1,2" over its index and columns with no names.
  [[nodiscard]] bool is_numbered_by_pandas() const {
    const Cells& cells = rows_[head_.first].cells;
    for (std::size_t c = 1; c < cells.size(); ++c) {
      if (cells[c] != std::to_string(c - 1)) return false;
    }
    return cells.size() > 1 && cells[0].empty() && head_.first + 1 < rows_.size();
  }

  /// The first row that has numbers like names, if any has; and otherwise the first.
  void take_row_as_header() {
    std::size_t r = head_.first;
    while (r <= full_ && numbers_as_names(rows_, r) == Likelihood::none) ++r;
    if (r > full_ && head_.header && options_.header) return;
    head_.header = r <= full_ ? r : head_.first;
    head_.first = *head_.header + 1;
  }

  [[nodiscard]] std::string lines_above(std::size_t r) const {
    return line_of(r) == 2 ? "--skip-lines 1" : fmt::format("--skip-lines 1-{}", line_of(r) - 1);
  }

  void question_numbers(bool has_names) const {
    for (std::size_t r = head_.first; r <= full_; ++r) {
      const Likelihood likelihood = numbers_as_names(rows_, r);
      if (!has_names && likelihood != Likelihood::none) {
        text_.fail(line_of(r),
                   fmt::format("these numbers may be the columns' names; say --header yes, or {}--header no",
                               r == 0 ? "" : lines_above(r) + ' '));
      }
      if (head_.header && r == head_.first && likelihood == Likelihood::high) {
        text_.fail(line_of(r), fmt::format("these numbers may be part of the header; say --skip-lines {} if they are, "
                                           "or --header yes if the header is above them",
                                           line_of(r)));
      }
    }
  }

  /// Throws InputError if the header, or a line next to it, may be something else.
  void require_sure_header(std::size_t header) const {
    if (!options_.takes_flags) return;
    for (std::size_t r = head_.first; r < full_; ++r) {
      if (!aligned_[r].may_name()) continue;
      text_.fail(line_of(r), fmt::format("this line has words where the rows under it have numbers; mend it, or say "
                                         "--skip-lines {} to leave it out, or {} if it is the header",
                                         line_of(r), lines_above(r)));
    }
    if (options_.header) return;
    for (std::size_t r = start_of_block(header); r < header; ++r) {
      if (!aligned_[r].fits || aligned_[r].numbers < 2) continue;
      text_.fail(line_of(r), fmt::format("this line has numbers, but line {} seems to be the header; if it is, say {}",
                                         line_of(header), lines_above(header)));
    }
    if (aligned_[header].is_words() && aligned_[header].resembles_data()) {
      text_.fail(line_of(header),
                 "this line may be the header or a row; say --header yes, or mend it and say --header no");
    }
  }

  void describe() {
    const auto left_out = [&](std::size_t first, std::size_t last, std::string_view what) {
      if (first == last) return;
      const auto cell = std::ranges::find_if_not(rows_[first].cells, &std::string_view::empty);
      head_.notices.push_back(fmt::format("{}:{}: left out {} line{} {}, from {}", text_.name, line_of(first),
                                          last - first, last - first == 1 ? "" : "s", what,
                                          in_quotes(cell == rows_[first].cells.end() ? "" : *cell)));
    };
    left_out(0, head_.header.value_or(head_.first), "of title or count above the table");
    if (head_.header) left_out(*head_.header + 1, head_.first, "of units under the header");
  }

  const Rows& rows_;
  std::size_t full_;
  const InputFile& text_;
  const ReadOptions& options_;
  std::vector<Aligned> aligned_;  ///< up to the full row
  Head head_;
};

}  // namespace

Head find_head(const Rows& rows, std::size_t full, bool has_commented_names, const InputFile& text) {
  return HeadFinder(rows, full, text).find(has_commented_names);
}

std::vector<std::string> names_of(const Cells& cells, std::size_t width) {
  std::vector<std::string> names;
  for (const std::string_view cell : cells) {
    std::string& name = names.emplace_back(as_utf8(cell));
    for (std::size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos;) name.erase(at++, 1);
  }
  names.resize(width);
  return names;
}

}  // namespace kmbench::data
