#include "datasets/text/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

struct Row {
  Scanner start;
  Cells cells;
  std::string_view comment;  ///< the comment line above it, if there is one
  std::size_t numbers = 0;
  std::size_t number_bytes = 0;
  std::size_t words = 0;  ///< cells that are not numbers, stand-ins for numbers, or empty

  /// Without empty cells at the end.
  [[nodiscard]] std::size_t filled() const {
    std::size_t count = cells.size();
    while (count > 0 && cells[count - 1].empty()) --count;
    return count;
  }
  [[nodiscard]] bool is_text() const { return numbers == 0 && words > 0; }
};
using Rows = std::vector<Row>;

Rows first_rows(std::string_view text, char delimiter) {
  Rows rows;
  std::string_view comment;
  Scanner scanner(text, delimiter);
  while (rows.size() < 200 && (rows.size() < 8 || text.size() - scanner.rest().size() < 1 << 18) &&
         scanner.next_row()) {
    if (scanner.at_comment()) {
      comment = scanner.take_comment();
      continue;
    }
    Row row{scanner, scanner.take_row(), std::exchange(comment, {})};
    for (const std::string_view cell : row.cells) {
      const bool number = number_in(cell).has_value();
      row.numbers += number ? 1 : 0;
      row.number_bytes += number ? cell.size() : 0;
      row.words += number || cell.empty() || is_stand_in(cell) ? 0 : 1;
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

/// How much of the rows a delimiter turns into numbers; 0 unless it splits most of the rows that hold any.
std::size_t score_of(const Rows& rows) {
  std::size_t bytes = 0;
  std::ptrdiff_t split = 0;
  for (const Row& row : rows) {
    if (row.numbers == 0) continue;
    split += row.cells.size() > 1 ? 1 : -1;
    bytes += row.number_bytes;
  }
  return split >= 0 && std::ranges::any_of(rows, [](const Row& r) { return r.numbers > 0 && r.cells.size() > 1; })
             ? bytes
             : 0;
}

char find_delimiter(std::string_view text, const ReadOptions& options) {
  char best = blanks;
  std::size_t most = 0;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    const std::size_t score = score_of(first_rows(text, delimiter));
    if (score > most) std::tie(best, most) = std::pair(delimiter, score);
  }
  if (best != ',' && best != '\t') return best;
  // Blanks win only where they explain the other delimiter too: as a decimal comma, or as one more blank.
  const Rows spaced = first_rows(text, blanks);
  if (spaced.empty()) return best;  // "#N/A,1" is a comment until its comma parts it
  const Row& last = spaced.back();
  const bool explained = best == '\t' ? last.words == 0 : std::ranges::all_of(last.cells, [](std::string_view cell) {
    return cell.find(',') == std::string_view::npos || number_in(cell);
  });
  if (best == ',' && explained && last.cells.size() == 1 && options.decimal == ',') return blanks;
  return explained && score_of(spaced) > most ? blanks : best;
}

/// The first row with as many numbers as most rows have. Titles and the header are above it.
std::size_t first_full_row(const Rows& rows) {
  std::map<std::size_t, std::size_t> tally;
  for (const Row& row : rows) tally[row.numbers] += row.numbers > 0 ? 1 : 0;
  std::pair<std::size_t, std::size_t> usual;
  for (const auto& [numbers, count] : tally) usual = std::max(usual, {count, numbers});
  return static_cast<std::size_t>(
      std::ranges::find_if(rows, [&](const Row& row) { return row.numbers >= usual.second; }) - rows.begin());
}

/// Whether the numbers go up one by one from 0, as pandas names columns, or from a year.
bool counts_up(const Row& row) {
  std::vector<double> values;
  for (const std::string_view cell : row.cells) {
    if (std::ranges::all_of(cell, is_digit) && !cell.empty()) values.push_back(number_in(cell)->value);
  }
  return values.size() >= 2 && values.size() == row.numbers &&
         (values[0] == 0 || (values[0] >= 1800 && values[0] <= 2100)) &&
         std::ranges::adjacent_find(values, [](double a, double b) { return b != a + 1; }) == values.end();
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

/// Takes the names from `header` if it has one for each column of `data`.
bool take_header(const Row& header, const Row& data, Layout& layout) {
  Cells cells = header.cells;
  // R's write.table has no name for its column of quoted row names.
  if (cells.size() + 1 == data.cells.size() && header.start.rest().starts_with('"') &&
      data.start.rest().starts_with('"')) {
    cells.insert(cells.begin(), std::string_view());
  }
  if (header.filled() > data.cells.size() || cells.size() < data.filled()) return false;
  layout.names = names_of(cells, std::max(header.filled(), data.filled()));
  return layout.has_header = true;
}

/// NumPy writes its header as a comment.
void take_commented_names(const Row& data, Layout& layout) {
  const Rows rows = first_rows(data.comment, layout.delimiter);
  if (rows.empty() || !rows[0].is_text() || rows[0].cells.size() != data.cells.size()) return;
  layout.names = names_of(rows[0].cells, data.cells.size());
}

/// Where the data starts.
std::size_t first_data_row(const Rows& rows, std::size_t full, const ReadOptions& options) {
  if (options.header == false) return 0;
  const auto as_wide = [&](const Row& row) { return row.filled() >= rows[full].filled(); };
  std::size_t first = full;
  while (first > 0 && !rows[first - 1].is_text()) --first;
  if (first > 0 && as_wide(rows[first - 1])) return first;
  // pandas names its columns ",0,1,2".
  const bool numbered = rows[first].cells[0].empty() && rows[first].cells.size() > 2 && rows[first].cells[1] == "0" &&
                        counts_up(rows[first]);
  return options.header == true || numbered ? first + 1 : first;
}

/// A line of text right above the data that does not name its columns may be a title, or a sign of a misreading.
void require_title(const Row& title, const Row& data, char delimiter, std::string_view name,
                   const ReadOptions& options) {
  if (delimiter != blanks && title.filled() > 1) {
    throw InputError(fmt::format("{}:{}: the header has {} cells, but line {} has {}; mend it, or start it with #",
                                 name, title.start.line(), title.filled(), data.start.line(), data.cells.size()));
  }
  const auto digits = [](std::string_view cell) { return cell.find('.') == std::string_view::npos; };
  if (delimiter == ',' && !options.delimiter && !options.decimal && data.cells.size() == 2 && data.numbers == 2 &&
      std::ranges::all_of(data.cells, digits) && is_digit(data.cells[1].front())) {
    throw InputError(
        fmt::format("{}:{}: this is either one column with decimal commas, or two columns under a title; "
                    "say which with --decimal , or --delimiter ,",
                    name, data.start.line()));
  }
}

}  // namespace

Layout find_layout(std::string_view text, std::string_view name, const ReadOptions& options) {
  // The head alone, so that one endless line or quote costs no more than this for each delimiter tried.
  const std::string_view head = text.substr(0, std::size_t{1} << 24);
  char delimiter = options.delimiter ? *options.delimiter : find_delimiter(head, options);
  Rows rows = first_rows(text, delimiter);
  if (delimiter == blanks && !options.delimiter && !rows.empty() && rows[first_full_row(rows)].cells.size() == 1) {
    delimiter = no_delimiter;  // the one column's name may have a space in it
    rows = first_rows(text, delimiter);
  }
  if (rows.empty()) throw InputError(fmt::format("{}: it is empty, or holds only comments", name));
  const std::size_t full = first_full_row(rows);
  if (rows[full].numbers == 0) {
    throw InputError(fmt::format("{}: it holds no rows of numbers; line {} starts {}", name, rows.back().start.line(),
                                 in_quotes(rows.back().cells[0])));
  }
  if (rows[full].cells.size() > max_columns) {
    throw InputError(fmt::format("{}:{}: it has more than the limit of {} columns; a point is a row", name,
                                 rows[full].start.line(), max_columns));
  }
  const std::size_t first = first_data_row(rows, full, options);
  if (first == rows.size()) throw InputError(fmt::format("{}: it holds a header and no rows", name));
  const Row& data = rows[std::max(first, full)];

  Layout layout{delimiter, rows[first].start, {}, rows[first].comment};
  const std::size_t titles = first > 0 && take_header(rows[first - 1], data, layout) ? first - 1 : first;
  if (!layout.has_header) take_commented_names(rows[first], layout);
  if (!layout.has_header) layout.names.resize(data.cells.size());
  if (!layout.has_header && first > 0) require_title(rows[first - 1], data, delimiter, name, options);
  if (titles > 0) {
    layout.notices.push_back(fmt::format("{}: left out {} of title above the table, from {}", name,
                                         titles == 1 ? "1 line" : fmt::format("{} lines", titles),
                                         in_quotes(rows[0].cells[0])));
  }
  if (!layout.has_header && !options.header && first + 1 < rows.size() && counts_up(data) &&
      !counts_up(rows[first + 1])) {
    layout.notices.push_back(
        fmt::format("{}:{}: read as data; if it names the columns, say --header yes", name, data.start.line()));
  }
  return layout;
}

}  // namespace kmbench::data
