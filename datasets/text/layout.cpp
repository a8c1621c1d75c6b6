#include "datasets/text/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/text/header.hpp"
#include "datasets/text/lines.hpp"
#include "datasets/text/units.hpp"

namespace kmbench::data {
namespace {

Rows first_rows(std::string_view text, char delimiter, bool has_comments) {
  Rows rows;
  std::string_view comment;
  Scanner scanner(text, delimiter, has_comments);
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
      row.words += number || (is_missing(cell) && !is_rule(cell)) ? 0 : 1;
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

/// "Store 1,25" is a label and a number, or a word and a decimal. A header of two cells decides for the first.
char settle_one_comma(const Rows& by_commas, const InputFile& source) {
  if (source.options.decimal) return source.options.decimal == ',' ? blanks : ',';
  if (std::ranges::any_of(by_commas, [](const Row& row) { return row.words == 2; })) return ',';
  source.fail(by_commas.back().start.line(),
              "its comma may part two columns or mark decimals; say which with --delimiter , or --decimal ,");
}

char find_delimiter(const InputFile& source) {
  // The head alone, so that one endless quote costs no more than this for each delimiter tried.
  const std::string_view text = source.file.bytes.substr(0, max_line_bytes);
  const ReadOptions& options = source.options;
  const bool has_comments = options.comments.value_or(true);
  char best = blanks;
  std::size_t most = 0;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    const std::size_t score = score_of(first_rows(text, delimiter, has_comments));
    if (score > most) std::tie(best, most) = std::pair(delimiter, score);
  }
  if (best != ',' && best != '\t') return best;
  // Blanks win only where they explain the other delimiter too: as a decimal comma, or as one more blank.
  const Rows spaced = first_rows(text, blanks, has_comments);
  if (spaced.empty()) return best;  // "#N/A,1" is a comment until its comma parts it
  const Row& last = spaced.back();
  const bool explained = best == '\t' ? last.words == 0 : std::ranges::all_of(last.cells, [](std::string_view cell) {
    return cell.find(',') == std::string_view::npos || number_in(cell);
  });
  if (best == ',' && explained && last.cells.size() == 1 && options.decimal == ',') return blanks;
  if (!explained || score_of(spaced) <= most) return best;
  if (best == '\t' || last.words == 0) return blanks;
  const Rows by_commas = first_rows(text, ',', has_comments);
  const bool two_columns = std::ranges::all_of(
      by_commas, [&](const Row& row) { return row.numbers == 0 || (row.cells.size() == 2 && row.words == 1); });
  return two_columns ? settle_one_comma(by_commas, source) : blanks;
}

/// The first row with as many numbers and cells as most rows have. Titles and the header are above it.
std::size_t first_full_row(const Rows& rows) {
  const auto commonest = [&](const auto& measure) {
    std::map<std::size_t, std::size_t> tally;
    for (const Row& row : rows) tally[measure(row)] += measure(row) > 0 ? 1 : 0;
    std::pair<std::size_t, std::size_t> usual;
    for (const auto& [value, count] : tally) usual = std::max(usual, {count, value});
    return usual.second;
  };
  const std::size_t numbers = commonest([](const Row& row) { return row.numbers; });
  const std::size_t cells = commonest([=](const Row& row) { return row.numbers == numbers ? row.filled() : 0; });
  const auto is_full = [=](const Row& row) { return row.numbers >= numbers && row.cells.size() >= cells; };
  return static_cast<std::size_t>(std::ranges::find_if(rows, is_full) - rows.begin());
}

/// NumPy writes its header as a comment.
std::vector<std::string> commented_names(std::string_view comment, std::size_t width, char delimiter) {
  const Rows rows = first_rows(comment, delimiter, true);
  if (rows.empty() || !rows[0].is_text() || rows[0].cells.size() != width) return {};
  return names_of(rows[0].cells, width);
}

/// A line of text right above the data that does not name its columns may be a title, or a sign of a misreading.
void require_title(const Row& title, const Row& data, char delimiter, const InputFile& text) {
  if (delimiter != blanks && title.filled() > 1 && title.is_text()) {
    text.fail(
        title.start.line(),
        fmt::format("the header has {} cells, but line {} has {}; mend it{}", title.filled(), data.start.line(),
                    data.cells.size(),
                    text.options.takes_flags ? fmt::format(", or say --skip-lines 1-{}", title.start.line()) : ""));
  }
  const auto digits = [](std::string_view cell) { return cell.find('.') == std::string_view::npos; };
  if (delimiter == ',' && !text.options.delimiter && !text.options.decimal && data.cells.size() == 2 &&
      data.numbers == 2 && std::ranges::all_of(data.cells, digits) && is_digit(data.cells[1].front())) {
    text.fail(data.start.line(),
              "this is either one column with decimal commas, or two columns under a title; say which with --decimal , "
              "or --delimiter ,");
  }
}

[[noreturn]] void refuse_no_numbers(const Rows& rows, const InputFile& text) {
  std::string remedy;
  for (Scanner scanner(text.file.bytes.substr(0, 4096), blanks); scanner.next_row(); scanner.take_row()) {
    if (!scanner.at_comment() || text.options.comments || !text.options.takes_flags) continue;
    remedy = fmt::format("; if line {} is not a comment, say --comments no", scanner.line());
    break;
  }
  if (rows.empty()) text.fail("it is empty, or holds only comments" + remedy);
  text.fail(fmt::format("it holds no rows of plain numbers; line {} is {}{}", rows.back().start.line(),
                        in_quotes(Lines(rows.back().start.rest()).next().value_or("")), remedy));
}

}  // namespace

Layout find_layout(const InputFile& text) {
  const std::string_view bytes = text.file.bytes;
  char delimiter = text.options.delimiter ? *text.options.delimiter : find_delimiter(text);
  const bool has_comments = text.options.comments.value_or(true);
  Rows rows = first_rows(bytes, delimiter, has_comments);
  if (delimiter == blanks && !text.options.delimiter && !rows.empty() && rows[first_full_row(rows)].cells.size() == 1) {
    delimiter = no_delimiter;  // the one column's name may have a space in it
    rows = first_rows(bytes, delimiter, has_comments);
  }
  if (std::ranges::none_of(rows, &Row::numbers)) refuse_no_numbers(rows, text);
  const std::size_t full = first_full_row(rows);
  if (rows[full].cells.size() > max_columns) {
    text.fail(rows[full].start.line(),
              fmt::format("it has more than the limit of {} columns; a point is a row", max_columns));
  }
  const std::size_t width = rows[full].cells.size();
  Head head = find_head(rows, full, !commented_names(rows[full].comment, width, delimiter).empty(), text);
  const Row& first = rows[head.first];
  if (!head.header) {
    if (head.first > 0) require_title(rows[head.first - 1], rows[full], delimiter, text);
    head.names = commented_names(first.comment, width, delimiter);
    head.names.resize(width);
  }
  Scanner above(bytes, delimiter, has_comments);
  if (head.first > 0) (above = rows[head.first - 1].start).take_row();
  // Empty rows count from the header or its units on, or from the top if there is no title.
  const Scanner& counted_from = head.header ? above : first.start;
  return {delimiter,
          above,
          first.start,
          std::move(head.names),
          head.header.has_value(),
          head.first == 0 ? 0 : counted_from.empty_rows(),
          counted_from.blank_lines(),
          std::move(head.notices)};
}

}  // namespace kmbench::data
