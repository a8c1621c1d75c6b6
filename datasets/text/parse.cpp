#include "datasets/text/parse.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/text/layout.hpp"
#include "kmbench/error.hpp"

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
  Reader(std::string_view text, std::string_view name, const ReadOptions& options)
      : name_(name),
        options_(options),
        layout_(find_layout(text, name, options)),
        mark_(options.decimal.value_or(0)),
        // Where semicolons part the cells, it is because commas are decimal.
        comma_is_decimal_(options.decimal || layout_.delimiter == ';') {
    choose_columns();
    require_comment(layout_.comment, layout_.body.line() - 1);
    note_mark();
  }

  NamedTable read() {
    std::size_t n = 0;
    NamedTable table{make_table(Element::float64, most_rows(), d_, [&](auto* x) {
      if constexpr (std::is_same_v<decltype(x), double*>) n = read_rows(x);
    })};
    table.n = n;
    if (n > max_points) fail(layout_.body.line(), fmt::format("it has {} rows, and the limit is {}", n, max_points));
    if (mark_ == ',' && !comma_is_decimal_) {
      fail(mark_line_, fmt::format("the comma in {} may mark decimals or thousands; say --decimal , or save the "
                                   "numbers without separators",
                                   in_quotes(mark_cell_)));
    }
    describe(table);
    return table;
  }

 private:
  [[noreturn]] void fail(std::size_t line, std::string_view what) const {
    throw InputError(fmt::format("{}:{}: {}", name_, line, what));
  }

  [[nodiscard]] std::string title_of(std::size_t c) const {
    return layout_.names[c].empty() ? fmt::format("column {}", c + 1)
                                    : fmt::format("column {} ({})", c + 1, in_quotes(layout_.names[c]));
  }

  [[noreturn]] void fail_cell(std::size_t line, std::size_t c, std::string_view cell, std::string_view why = "") const {
    const bool may_be_header =
        line == layout_.body.line() && !layout_.has_header && !cell.empty() && !is_stand_in(cell);
    fail(line, fmt::format("{} {}{}; mend or drop the row, or choose columns with --columns{}", title_of(c),
                           cell.empty() ? "is empty" : "holds " + in_quotes(cell), why,
                           may_be_header ? "; if the line is a header, say --header yes" : ""));
  }

  void choose_columns() {
    Cells cells = Scanner(layout_.body).take_row();
    const std::vector<std::string>& names = layout_.names;
    cells.resize(names.size());
    for (const std::string_view cell : cells) columns_.push_back({.first = cell});
    std::vector<std::size_t> numeric;
    if (options_.columns.empty()) {
      // pandas and R put the rows' own numbers or names first, under no name.
      has_index_ = layout_.has_header && names.size() > 1 && std::ranges::count(names, "") == 1 && names[0].empty();
      for (std::size_t c = has_index_ ? 1 : 0; c < cells.size(); ++c) {
        columns_[c].role = Role::text;
        if (number_in(cells[c])) numeric.push_back(c);
      }
    }
    try {
      for (const std::size_t c : chosen_columns(options_, names, numeric)) columns_[c] = {Role::number, d_++};
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", name_, error.what()));
    }
  }

  /// An upper bound, from counting line ends. A file that is far too large is refused from its first part.
  [[nodiscard]] std::size_t most_rows() const {
    const std::string_view body = layout_.body.rest();
    const auto rows_in = [&](std::string_view text) {
      return std::min(count_lines(text), text.size() / std::max<std::size_t>(2 * d_, 1) + 1);
    };
    const auto require = [&](double rows) {
      require_memory(rows * static_cast<double>(d_ * sizeof(double)), fmt::format("{}: reading it as float64", name_));
    };
    constexpr std::size_t part = 1 << 24;
    if (body.size() > 8 * part)
      require(0.8 * static_cast<double>(rows_in(body.substr(0, part))) * static_cast<double>(body.size()) / part);
    const std::size_t rows = rows_in(body);
    require(static_cast<double>(rows));
    return rows + 1;  // a short last row is written to before it is refused
  }

  std::size_t read_rows(double* x) {
    std::size_t n = 0;
    for (Scanner scanner = layout_.body; scanner.next_row();) {
      if (scanner.at_comment()) {
        require_comment(scanner.take_comment(), scanner.line());
      } else {
        read_row(scanner, x + n++ * d_);
      }
    }
    if (d_ == 0) fail(layout_.body.line(), "no column holds numbers, beyond the rows' own; choose with --columns");
    return n;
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
    fail(line, fmt::format("the row has {} cells, and the table has {} columns; mend or drop the row",
                           columns_.size() + extra.size(), columns_.size()));
  }

  void read_cell(Scanner& scanner, std::size_t c, std::size_t line, double* row) {
    Column& column = columns_[c];
    if (!scanner.has_cell()) {
      if (column.role != Role::number && column.first.empty() && layout_.names[c].empty()) return;  // a stray delimiter
      fail(line, fmt::format("{} is missing: the row has {} of {} cells; mend or drop the row", title_of(c), c,
                             columns_.size()));
    }
    const std::string_view cell = scanner.take_cell();
    if (scanner.unclosed()) fail(line, fmt::format("{} opens a quote that is never closed", title_of(c)));
    if (column.role == Role::unused) return;
    const std::optional<Number> number = number_in(cell);
    if (column.role == Role::text) {
      column.empty = column.empty && cell.empty();
      if (number) fail_cell(layout_.body.line(), c, column.first, fmt::format(", but a number on line {}", line));
      return;
    }
    if (!number) fail_cell(line, c, cell, cell.empty() ? "" : ", which is not a finite number");
    if (std::abs(number->value) > max_magnitude) fail_cell(line, c, cell, ", which is beyond the limit of 1e100");
    if (number->mark != 0) settle_mark(number->mark, line, c, cell);
    row[column.place] = number->value;
  }

  /// A file has one decimal mark. With two, one of them marks thousands.
  void settle_mark(char mark, std::size_t line, std::size_t c, std::string_view cell) {
    if (mark_ == 0) std::tie(mark_, mark_line_, mark_cell_) = std::tuple(mark, line, cell);
    if (mark != mark_) {
      fail_cell(line, c, cell,
                mark_line_ == 0
                    ? fmt::format(", but the decimal mark is \"{}\"", mark_)
                    : fmt::format(", but {} on line {} has the other decimal mark", in_quotes(mark_cell_), mark_line_));
    }
    comma_is_decimal_ = comma_is_decimal_ || (mark == ',' && !may_mark_thousands(cell));
    note_mark();
  }

  /// Until the mark is beyond doubt, numbers that have one go the careful way.
  void note_mark() {
    const bool sure = mark_ == '.' || (mark_ == ',' && comma_is_decimal_ && layout_.delimiter != ',');
    plain_mark_ = sure ? mark_ : '\0';
  }

  /// A first column of text can hold "#3" or "#ff0000", and such a row must not vanish.
  void require_comment(std::string_view comment, std::size_t line) const {
    if (number_in(columns_[0].first) || columns_[0].role == Role::number || comment.starts_with(' ')) return;
    Scanner inside(comment, layout_.delimiter);
    const Cells cells = inside.next_row() ? inside.take_row() : Cells();
    if (cells.size() != columns_.size() || std::none_of(cells.begin() + 1, cells.end(), number_in)) return;
    fail(line, "this is either a comment or a row; put its first cell in quotes, or a space after the comment mark");
  }

  void describe(NamedTable& table) const {
    table.notices = layout_.notices;
    if (has_index_) table.notices.push_back(fmt::format("{}: left out column 1, the rows' unnamed index", name_));
    table.header = layout_.names;
    table.names.resize(d_);
    std::string left_out;
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      const Column& column = columns_[c];
      if (column.role == Role::number) table.names[column.place] = layout_.names[c];
      if (column.role != Role::text || (column.empty && layout_.names[c].empty())) continue;
      left_out += (left_out.empty() ? "" : ", ") + title_of(c);
    }
    if (!left_out.empty()) table.notices.push_back(fmt::format("{}: left out {}: no numbers there", name_, left_out));
    if (std::ranges::all_of(table.names, &std::string::empty)) table.names.clear();
  }

  std::string_view name_;
  const ReadOptions& options_;
  Layout layout_;
  std::vector<Column> columns_;
  std::size_t d_ = 0;
  bool has_index_ = false;
  char mark_;  ///< 0 until a number shows it, which the next two place
  std::size_t mark_line_ = 0;
  std::string_view mark_cell_;
  bool comma_is_decimal_;
  char plain_mark_ = 0;
};

}  // namespace

NamedTable parse_text(const Blob& file, std::string_view name, const ReadOptions& options) {
  const Blob text = narrow_text(file, name);
  return Reader(text.bytes, name, options).read();
}

}  // namespace kmbench::data
