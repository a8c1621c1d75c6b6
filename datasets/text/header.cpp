// Only the columns of numbers tell the rows apart. A row with words and no numbers there names them, and any other row
// as wide as the table is data, however much of it is missing.
#include "datasets/text/header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <span>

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

/// A row, set against the table's columns. The counts are of its cells in the columns of numbers.
struct Aligned {
  Cells cells;
  bool fits = false;      ///< it has a cell for each column
  bool complete = true;   ///< of the columns of numbers, only the first may be empty
  bool has_text = false;  ///< in another column
  bool has_figure = false;
  std::size_t numbers = 0;
  std::size_t words = 0;
  std::size_t units = 0;
  std::size_t distinct_words = 0;

  Aligned(const Row& row, const Model& model) : cells(row.cells) {
    const Cells& data = model.row.cells;
    // R's write.table has no name for its column of quoted row names.
    if (cells.size() + 1 == data.size() && row.is_text() && row.start.rest().starts_with('"') &&
        model.row.start.rest().starts_with('"')) {
      cells.insert(cells.begin(), std::string_view());
    }
    fits = row.filled() <= model.numeric.size() && cells.size() >= model.row.filled();
    std::set<std::string_view> distinct;
    for (std::size_t c = 0; c < std::min(cells.size(), model.numeric.size()); ++c) {
      if (!model.numeric[c]) {
        has_text =
            has_text || std::ranges::any_of(cells[c], [](unsigned char x) { return std::isalnum(x) || x > 127; });
      } else if (number_in(cells[c])) {
        ++numbers;
      } else if (!is_missing(cells[c])) {
        ++words;
        units += is_unit(cells[c]) ? 1 : 0;
        has_figure = has_figure || is_figure(cells[c]);
        distinct.insert(cells[c]);
      } else if (cells[c].empty() && c > 0) {
        complete = false;
      }
    }
    distinct_words = distinct.size();
    // An unnamed index may be the only column of numbers.
    const bool over_index = cells[0].empty() && (data[0] == "0" || data[0] == "1") && model.row.numbers == 1;
    if (words == 0 && over_index && row.words + 1 == data.size()) words = 1;
  }

  [[nodiscard]] bool is_words() const { return words > 0 && numbers == 0; }
  [[nodiscard]] bool may_name() const { return fits && is_words(); }
  [[nodiscard]] bool names_each() const { return may_name() && complete; }
  [[nodiscard]] bool is_units() const { return is_words() && 2 * units >= words && !has_figure; }
  /// As "Anna,<0.1,<5" and "Anna,unknown,unknown" do.
  [[nodiscard]] bool resembles_data() const {
    return has_figure || (distinct_words == 1 && (has_text || words > 1) && !is_units());
  }
};

class HeadFinder {
 public:
  HeadFinder(const Rows& rows, std::size_t full, const InputFile& text)
      : rows_(rows), full_(full), text_(text), options_(text.options) {
    const Model model{std::span(rows).subspan(full)};
    for (std::size_t r = 0; r <= full; ++r) aligned_.emplace_back(rows[r], model);
  }

  Head find(bool has_commented_names) {
    if (options_.header == false) return head_;
    head_.header = row_of_names();
    head_.first = head_.header ? after_units(*head_.header + 1) : after_title();
    const bool named = head_.header && aligned_[*head_.header].complete;
    if (!named && (options_.header == true || is_numbered_by_pandas())) {
      take_row_as_header();
    } else {
      question_numbers(named || has_commented_names);
    }
    if (head_.first == rows_.size()) text_.fail("it holds a header and no rows");
    if (head_.header) {
      const Row& data = rows_[std::max(head_.first, full_)];
      head_.names = names_of(aligned_[*head_.header].cells, std::max(rows_[*head_.header].filled(), data.filled()));
    }
    describe();
    return head_;
  }

 private:
  [[nodiscard]] std::size_t line_of(std::size_t r) const { return rows_[r].start.line(); }

  /// How many of the names that the options ask for a row has.
  [[nodiscard]] std::ptrdiff_t asked_names_in(std::size_t r) const {
    std::set<std::string> asked{options_.weights};
    for (const auto* list : {&options_.columns, &options_.exclude, &options_.centre_names})
      asked.insert(list->begin(), list->end());
    return std::ranges::count_if(names_of(rows_[r].cells, rows_[r].cells.size()),
                                 [&](const std::string& name) { return !name.empty() && asked.contains(name); });
  }

  /// The last line that names each column; or one right above it, if it holds units or looks like data.
  [[nodiscard]] std::optional<std::size_t> row_of_names() const {
    std::optional<std::size_t> found;
    for (std::size_t r = 0; r < full_; ++r) {
      if (aligned_[r].names_each() || (aligned_[r].may_name() && !(found && aligned_[*found].complete))) found = r;
    }
    for (std::size_t r = found.value_or(0); r > 0 && line_of(r - 1) + 1 == line_of(r);) {
      --r;
      if (!aligned_[r].names_each()) continue;
      const bool doubtful = aligned_[*found].is_units() || aligned_[*found].resembles_data();
      if (asked_names_in(r) + (doubtful ? 1 : 0) > asked_names_in(*found)) found = r;
    }
    return found;
  }

  [[nodiscard]] std::size_t after_units(std::size_t r) const {
    while (r < full_ && aligned_[r].is_words() && !aligned_[r].resembles_data()) ++r;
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
    while (r <= full_ && numbers_as_names(rows_, r) != Likelihood::high) ++r;
    if (r > full_ && head_.header && options_.header) return;
    head_.header = r <= full_ ? r : head_.first;
    head_.first = *head_.header + 1;
  }

  void question_numbers(bool has_names) {
    for (std::size_t r = head_.first; r <= full_; ++r) {
      const Likelihood likelihood = numbers_as_names(rows_, r);
      if (likelihood == Likelihood::none || !options_.takes_flags) continue;
      if (has_names) {
        if (likelihood != Likelihood::high || !head_.header || r > head_.first) continue;
        head_.notices.push_back(fmt::format("{0}:{1}: read as data; if it is part of the header, say --skip-lines {1}",
                                            text_.name, line_of(r)));
      } else if (likelihood == Likelihood::high) {
        text_.fail(line_of(r),
                   fmt::format("these numbers may be the columns' names; say --header yes, or {}--header no",
                               r == 0 ? "" : fmt::format("--skip-lines 1-{} ", line_of(r) - 1)));
      } else {
        head_.notices.push_back(
            fmt::format("{}:{}: read as data; if it names the columns, say --header yes", text_.name, line_of(r)));
      }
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
    if (!head_.header) return;
    if (*head_.header > 0 && aligned_[*head_.header - 1].names_each() && options_.takes_flags) {
      head_.notices.back() += fmt::format("; if line {} is the header, say --skip-lines {}", line_of(*head_.header - 1),
                                          line_of(*head_.header));
    }
    left_out(*head_.header + 1, head_.first, "of units under the header");
    const Aligned& header = aligned_[*head_.header];
    if (!options_.header && options_.takes_flags && header.resembles_data() &&
        (header.words > 1 || header.has_figure)) {
      head_.notices.push_back(fmt::format("{}:{}: read as the header; if it is a row, mend it and say --header no",
                                          text_.name, line_of(*head_.header)));
    }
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
