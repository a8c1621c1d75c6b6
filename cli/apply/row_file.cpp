#include "cli/apply/row_file.hpp"

#include <fmt/core.h>

#include <cmath>

#include "bench/support/console.hpp"
#include "bench/support/text.hpp"
#include "datasets/gaps.hpp"

namespace kmbench::bench {

std::vector<double> numbers_for_rows(const RowFile& file, const data::NamedTable& table, std::size_t first_row,
                                     std::size_t n) {
  const std::string& word = file.name;
  const bool drops = file.read.drop_missing;
  const data::NamedTable numbers = read_input(word, file.read);
  const std::size_t rows = n + table.dropped.size();
  // Where empty rows are all that is dropped, they may have no number.
  const bool by_row = drops || numbers.n * numbers.d != n;
  const std::size_t count = numbers.n * numbers.d + (by_row ? numbers.dropped.size() : 0);
  if (std::min(numbers.n, numbers.d) > 1 || (by_row && count != rows)) {
    throw InputError(fmt::format("{} has {} of {}; {} needs one number for each of the {} {}", data::display_name(word),
                                 counted(numbers.n + numbers.dropped.size(), "row"), counted(numbers.d, "column"),
                                 file.option, rows, rows == n ? "points" : "rows, dropped or not"));
  }
  return numbers.visit([&](const auto* x) {
    if (!by_row) return std::vector<double>(x + first_row, x + first_row + table.n);
    // A missing number is refused later, unless its row is dropped.
    std::vector<double> all;
    data::for_each_row(numbers.n * numbers.d, numbers.dropped,
                       [&](std::size_t i) { all.push_back(i == data::no_point ? NAN : static_cast<double>(x[i])); });
    std::vector<double> kept;
    auto next = all.begin() + static_cast<std::ptrdiff_t>(first_row);
    data::for_each_row(table.n, table.dropped, [&](std::size_t point) {
      if (point != data::no_point) kept.push_back(*next);
      ++next;
    });
    return kept;
  });
}

}  // namespace kmbench::bench
