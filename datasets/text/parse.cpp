#include "datasets/text/parse.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "datasets/columns.hpp"
#include "datasets/counters.hpp"
#include "datasets/gaps.hpp"
#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/text/layout.hpp"
#include "datasets/text/rows.hpp"
#include "datasets/text/totals.hpp"
#include "datasets/text/units.hpp"

namespace kmbench::data {
namespace {

enum class Role : std::uint8_t {
  number,
  text,    ///< left out, so long as no cell of it turns out to be a number
  unused,  ///< left out, whatever it holds
};

struct Column {
  Role role = Role::unused;
  std::size_t place = 0;   ///< in the table, of a number
  std::string_view first;  ///< its cell in the first row
  bool empty = true;       ///< of text: no cell so far holds anything
  std::optional<std::pair<std::string_view, std::size_t>>
      word;                 ///< of text: its first that is not missing, and the line
  std::size_t words = 0;    ///< of text: how many of its first such cells were looked at
  std::size_t figures = 0;  ///< and how many of those are formatted numbers

  void note_text(std::string_view cell, std::size_t line) {
    constexpr std::size_t most_words = 32;
    empty = empty && cell.empty();
    if (words == most_words || is_missing(cell)) return;
    if (!word) word = {cell, line};
    ++words;
    figures += is_figure(cell) || (cell != word->first && have_one_unit(cell, word->first)) ? 1 : 0;
  }
};

std::size_t count_lines(std::string_view text) {
  std::size_t count = 1;
  // In blocks, since a sum of bytes vectorises best.
  for (std::size_t first = 1; first < text.size(); first += 128) {
    const std::size_t last = std::min(text.size(), first + 128);
    std::uint8_t ends = 0;
    for (std::size_t i = first; i < last; ++i) {
      ends += int{text[i] == '\r'} | (int{text[i] == '\n'} & int{text[i - 1] != '\r'});
    }
    count += ends;
  }
  return count;
}

class Reader {
 public:
  explicit Reader(const InputFile& text)
      : text_(text),
        options_(text.options),
        layout_(find_layout(text)),
        gaps_(layout_.names.size()),
        mark_(options_.decimal.value_or(0)),
        // Where semicolons part the cells, it is because commas are decimal.
        comma_is_decimal_(options_.decimal || layout_.delimiter == ';') {
    assign_roles();
    note_mark();
  }

  NamedTable read() {
    double* values = nullptr;
    NamedTable table{make_table(Element::float64, most_rows(), d_, [&](auto* x) {
      if constexpr (std::is_same_v<decltype(x), double*>) values = x;
    })};
    table.notices = layout_.notices;
    read_rows(table, values);
    refuse_figures();
    if (d_ == 0) fail(layout_.body.line(), "no column holds numbers, beyond the rows' own; choose with --columns");
    if (table.n > max_points) text_.fail(fmt::format("it has {} rows, and the limit is {}", table.n, max_points));
    if (mark_ == ',' && !comma_is_decimal_) {
      fail(mark_line_, fmt::format("the comma in {} may mark decimals or thousands; say --decimal , or save the "
                                   "numbers without separators",
                                   in_quotes(mark_cell_)));
    }
    describe(table);
    if (options_.takes_flags && options_.totals != false) settle_totals(table, values, totals_of(table), text_);
    if (choice_.is_usual) leave_out_counters(table, values, text_);
    return table;
  }

 private:
  [[noreturn]] void fail(std::size_t line, std::string_view what) const { text_.fail(line, what); }

  [[nodiscard]] std::string title_of(std::size_t c) const { return column_title(layout_.names, c); }

  /// The first line may be a header or a title, and the last a total or a note.
  [[noreturn]] void fail_row(std::size_t line, std::string_view what, bool is_last) const {
    std::string more;
    const bool is_first = line == layout_.body.line();
    if (is_first && !layout_.has_header && !options_.header) more = "; if the line is a header, say --header yes";
    if (is_first || is_last) more += fmt::format("; if it is not a row of the table, say --skip-lines {}", line);
    fail(line, fmt::format("{}{}", what, options_.takes_flags ? more : ""));
  }

  [[nodiscard]] static bool in_last_row(Scanner scanner) {
    scanner.take_row();
    return !scanner.next_row();
  }

  [[nodiscard]] std::string complaint(std::size_t c, std::string_view cell, std::string_view why) const {
    return fmt::format("{} {}{}; {}", title_of(c), cell.empty() ? "is empty" : "holds " + in_quotes(cell), why,
                       cell_remedy(options_, is_missing(cell)));
  }

  /// Unless rows may be dropped, the first row is enough to go by, since a number under a missing cell is an error.
  [[nodiscard]] std::vector<bool> numeric_columns() const {
    ColumnKinds kinds(layout_.names.size());
    for (Scanner scanner = layout_.body; scanner.next_row_past_comments();) {
      kinds.add(scanner.take_row());
      if (!options_.drop_missing || kinds.all_known()) break;
    }
    return kinds.numeric();
  }

  void assign_roles() {
    Cells cells = Scanner(layout_.body).take_row();
    const std::vector<std::string>& names = layout_.names;
    cells.resize(names.size());
    for (const std::string_view cell : cells) columns_.push_back({.first = cell});
    // pandas and R put the rows' own numbers or names first, under no name.
    const bool index = layout_.has_header && names.size() > 1 && std::ranges::count(names, "") == 1 && names[0].empty();
    const std::vector<bool> numeric = numeric_columns();
    std::vector<std::size_t> usual;
    for (std::size_t c = index ? 1 : 0; c < names.size(); ++c) {
      if (numeric[c]) usual.push_back(c);
    }
    choice_ = choose_columns(text_, names, usual);
    has_index_ = index && std::erase(choice_.unexplained, 0) > 0;
    for (const std::size_t c : choice_.unexplained) columns_[c].role = Role::text;
    for (const std::size_t c : choice_.columns) columns_[c] = {Role::number, d_++, cells[c]};
  }

  /// An upper bound, from counting line ends. A file that is far too large is refused from its first part.
  [[nodiscard]] std::size_t most_rows() const {
    const std::string_view body = layout_.body.rest();
    const auto rows_in = [&](std::string_view text) {
      return std::min(count_lines(text), text.size() / std::max<std::size_t>(2 * d_, 1) + 1);
    };
    const auto require = [&](double rows) {
      require_memory(rows * static_cast<double>(d_ * sizeof(double)),
                     fmt::format("{}: reading it as float64", text_.name));
    };
    constexpr std::size_t part = 1 << 24;
    if (body.size() > 8 * part)
      require(0.8 * static_cast<double>(rows_in(body.substr(0, part))) * static_cast<double>(body.size()) / part);
    const std::size_t rows = rows_in(body);
    require(static_cast<double>(rows));
    return rows + 1;  // a short last row is written to before it is refused
  }

  [[noreturn]] void refuse_blank_line(std::size_t line) const {
    fail_row(line,
             fmt::format("{} is empty; mend it{}", title_of(0),
                         options_.takes_flags ? ", or leave such rows out with --drop-missing" : ""),
             true);
  }

  void read_rows(NamedTable& table, double* x) {
    std::size_t n = 0;
    std::size_t empty_rows = layout_.empty_above;
    std::size_t blank_lines = layout_.blank_above;
    Scanner scanner = layout_.above;
    const auto drop = [&] { table.dropped.push_back(n + table.dropped.size()); };
    while (scanner.next_row()) {
      if (scanner.at_comment()) {
        pass_comment(scanner);
        continue;
      }
      for (; empty_rows < scanner.empty_rows(); ++empty_rows) drop();
      for (; columns_.size() == 1 && blank_lines < scanner.blank_lines(); ++blank_lines) {
        if (!options_.drop_missing) refuse_blank_line(scanner.first_blank_line());
        drop();
      }
      const std::size_t line = scanner.line();
      has_gap_ = is_called_total_ = false;
      read_row(scanner, x + n * d_);
      if (has_gap_) {
        drop();
        continue;
      }
      if (is_called_total_) called_total_.push_back({n, line});
      if (n++ == 0) first_line_ = line;
      last_line_ = line;
    }
    // A spreadsheet leaves empty rows under a table.
    for (; options_.drop_missing && empty_rows < scanner.empty_rows(); ++empty_rows) drop();
    table.n = n;
  }

  void read_row(Scanner& scanner, double* row) {
    const std::size_t line = scanner.line();
    for (const Column& column : columns_) {
      if (column.role == Role::number && scanner.has_cell() && scanner.take_number(plain_mark_, row[column.place]))
        continue;
      read_cell(scanner, static_cast<std::size_t>(&column - columns_.data()), line, row);
    }
    if (!scanner.has_cell()) return;
    const Cells extra = scanner.take_row();
    if (std::ranges::all_of(extra, &std::string_view::empty)) return;
    fail_row(line,
             fmt::format("the row has {} cells, and the table has {} columns; mend it", columns_.size() + extra.size(),
                         columns_.size()),
             in_last_row(scanner));
  }

  void note_gap(std::size_t c) {
    has_gap_ = true;
    ++gaps_[c];
  }

  void read_absent_cell(const Scanner& scanner, std::size_t c, std::size_t line) {
    const Column& column = columns_[c];
    if (column.role != Role::number && column.first.empty() && layout_.names[c].empty()) return;  // a stray delimiter
    // Had a number been lost, this column's word would have taken its place.
    if (column.role == Role::text && layout_.delimiter != blanks) {
      if (short_line_ == 0) short_line_ = line;
      return;
    }
    if (options_.drop_missing) return note_gap(c);
    fail_row(line,
             fmt::format("{} is missing: the row has {} of {} cells; mend it{}", title_of(c), c, columns_.size(),
                         options_.takes_flags ? ", or leave such rows out with --drop-missing" : ""),
             in_last_row(scanner));
  }

  void read_cell(Scanner& scanner, std::size_t c, std::size_t line, double* row) {
    if (!scanner.has_cell()) return read_absent_cell(scanner, c, line);
    Column& column = columns_[c];
    const std::string_view cell = scanner.take_cell();
    if (scanner.unclosed()) fail(line, fmt::format("{} opens a quote that is never closed", title_of(c)));
    is_called_total_ = is_called_total_ || (column.role != Role::number && says_total(cell));
    if (column.role == Role::unused) return;
    const std::optional<Number> number = number_in(cell);
    if (column.role == Role::text) {
      if (!number) return column.note_text(cell, line);
      const auto [first, first_line] = column.word.value_or(std::pair(column.first, layout_.body.line()));
      fail_row(first_line, complaint(c, first, fmt::format(", but a number on line {}", line)), false);
    }
    if (!number && options_.drop_missing && is_missing(cell)) return note_gap(c);
    if (!number)
      fail_row(line, complaint(c, cell, cell.empty() ? "" : ", which is not a finite number"), in_last_row(scanner));
    if (std::abs(number->value) > max_magnitude) fail(line, complaint(c, cell, ", which is beyond the limit of 1e100"));
    if (number->mark != 0) settle_mark(number->mark, line, c, cell);
    row[column.place] = number->value;
  }

  /// A file has one decimal mark. With two, one of them marks thousands.
  void settle_mark(char mark, std::size_t line, std::size_t c, std::string_view cell) {
    if (mark_ == 0) std::tie(mark_, mark_line_, mark_cell_) = std::tuple(mark, line, cell);
    if (mark != mark_) {
      fail(line, complaint(c, cell,
                           mark_line_ == 0 ? fmt::format(", but the decimal mark is \"{}\"", mark_)
                                           : fmt::format(", but {} on line {} has the other decimal mark",
                                                         in_quotes(mark_cell_), mark_line_)));
    }
    comma_is_decimal_ = comma_is_decimal_ || (mark == ',' && !may_mark_thousands(cell));
    note_mark();
  }

  /// Until the mark is beyond doubt, numbers that have one go the careful way.
  void note_mark() {
    const bool sure = mark_ == '.' || (mark_ == ',' && comma_is_decimal_ && layout_.delimiter != ',');
    plain_mark_ = sure ? mark_ : '\0';
  }

  /// A label can start with a comment mark, as "% urban" and "#ff0000" do. Throws InputError if the line reads as a
  /// row.
  void pass_comment(Scanner& scanner) const {
    const char* start = scanner.rest().data();
    const std::string_view comment = scanner.take_comment();
    if (options_.comments || !options_.takes_flags) return;
    Scanner as_row({start, comment.data() + comment.size()}, layout_.delimiter, false);
    as_row.next_row();
    const Row row{as_row, as_row.take_row()};
    if (row.filled() > columns_.size()) return;
    bool has_value = false;
    for (const std::size_t c : choice_.columns) {
      if (c >= row.cells.size()) return;
      if (number_in(row.cells[c]) || is_stand_in(row.cells[c])) {
        has_value = true;
        continue;
      }
      // Blanks part the words of any comment, so they prove less than another delimiter does.
      const bool missing = is_missing(row.cells[c]);
      if (layout_.delimiter == blanks ? c == 0 || !missing : c == 0 && !missing) return;
    }
    if (has_value) fail(scanner.line(), "this is either a comment or a row; say --comments yes, or --comments no");
  }

  /// A column of formatted numbers is not text, and must not be left out as such.
  void refuse_figures() const {
    std::vector<std::size_t> found = choice_.unexplained;
    std::erase_if(
        found, [&](std::size_t c) { return columns_[c].figures == 0 || 2 * columns_[c].figures < columns_[c].words; });
    if (found.empty()) return;
    const auto [cell, line] = columns_[found.front()].word.value_or(std::pair("", 0));
    std::string numbers;
    for (const std::size_t c : found) numbers += fmt::format("{}{}", numbers.empty() ? "" : ",", c + 1);
    fail(line, fmt::format("there are formatted numbers, such as {}, in {}; save them as plain numbers{}",
                           in_quotes(cell), column_titles(layout_.names, found),
                           options_.takes_flags ? ", or leave them out with --exclude " + numbers : ""));
  }

  /// The rows that are called totals; or else the first or the last, if it adds up the others.
  [[nodiscard]] std::vector<PointLine> totals_of(const NamedTable& table) const {
    if (table.n < 2) return {};
    if (!called_total_.empty()) return called_total_;
    const bool has_labels = std::ranges::any_of(columns_, [](const Column& column) { return column.words > 0; });
    for (const PointLine& row : {PointLine{table.n - 1, last_line_}, {0, first_line_}}) {
      if (adds_up(table, row.point, has_labels)) return {row};
    }
    return {};
  }

  void describe(NamedTable& table) {
    if (has_index_) table.notices.push_back(fmt::format("{}: left out column 1, the rows' unnamed index", text_.name));
    std::erase_if(choice_.unexplained, [&](std::size_t c) { return columns_[c].empty && layout_.names[c].empty(); });
    name_columns(table, text_, layout_.names, choice_, "no numbers there");
    if (short_line_ != 0) {
      table.notices.push_back(fmt::format("{}:{}: this row lacks its last cells of text, and was read for its numbers",
                                          text_.name, short_line_));
    }
    report_dropped(table, text_, gaps_);
    if (options_.drop_missing || table.dropped.empty()) return;
    table.row_notices.push_back(
        fmt::format("{}: an empty row is not a point, and gets -1; it has {}", text_.name, table.dropped.size()));
  }

  const InputFile& text_;
  const ReadOptions& options_;
  Layout layout_;
  ColumnChoice choice_;
  std::vector<Column> columns_;
  std::size_t d_ = 0;
  bool has_index_ = false;
  std::vector<std::size_t> gaps_;  ///< by column
  bool has_gap_ = false;           ///< in the row being read
  bool is_called_total_ = false;   ///< the same
  std::vector<PointLine> called_total_;
  std::size_t first_line_ = 0;  ///< of the first point
  std::size_t last_line_ = 0;   ///< of the last
  std::size_t short_line_ = 0;  ///< the first that lacks only text
  char mark_;                   ///< 0 until a number shows it, which the next two place
  std::size_t mark_line_ = 0;
  std::string_view mark_cell_;
  bool comma_is_decimal_;
  char plain_mark_ = 0;
};

}  // namespace

NamedTable parse_text(const InputFile& text) { return Reader(text).read(); }

}  // namespace kmbench::data
