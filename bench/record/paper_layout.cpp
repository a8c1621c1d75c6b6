#include "bench/record/paper_layout.hpp"

#include <unistd.h>

#include <algorithm>

namespace kmbench::bench {
namespace {

/// The columns that tell the rows apart, then those from `first` up to `last`. Headings take several lines, so that a
/// column is little wider than its figures.
std::string columns_text(const PaperTable& table, std::size_t first, std::size_t last) {
  constexpr std::size_t narrowest = 8;
  std::vector<std::size_t> shown;
  std::vector<Strings> headings;
  for (std::size_t column = 0; column < last; ++column) {
    if (column >= table.keys && column < first) continue;
    shown.push_back(column);
    headings.push_back(broken_into_lines(table.columns[column], narrowest));
  }
  std::vector<Strings> lines(std::max<std::size_t>(std::ranges::max(headings, {}, &Strings::size).size(), 1));
  for (Strings& heading : headings) {
    heading.resize(lines.size());
    for (std::size_t line = 0; line < lines.size(); ++line) lines[line].push_back(heading[line]);
  }
  for (const std::vector<TableCell>& row : table.rows)
    std::ranges::transform(shown, std::back_inserter(lines.emplace_back()),
                           [&](std::size_t at) { return row[at].text; });
  return table_text(lines.front(), std::string(shown.size(), 'r'), {lines.begin() + 1, lines.end()});
}

}  // namespace

std::string paper_table_text(const PaperTable& table) {
  const std::size_t count = table.columns.size();
  const auto fits = [&](std::size_t first, std::size_t last) {
    const std::string text = columns_text(table, first, last);
    return width_of(std::string_view(text).substr(0, text.find('\n'))) <=
           terminal_width(STDOUT_FILENO).value_or(SIZE_MAX);
  };
  Strings blocks;
  for (std::size_t first = std::min(table.keys, count - 1), last = 0; first < count; first = last) {
    for (last = first + 1; last < count && fits(first, last + 1);) ++last;
    blocks.push_back(columns_text(table, first, last));
  }
  return paragraph(table.title, 2) + joined(blocks, "\n") + paragraph(table.note, 2);
}

}  // namespace kmbench::bench
