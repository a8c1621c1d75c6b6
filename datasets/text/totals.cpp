#include "datasets/text/totals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "datasets/gaps.hpp"
#include "datasets/text/encoding.hpp"

namespace kmbench::data {

namespace {

constexpr std::array<std::string_view, 4> total_words{"total", "totals", "total:", "sum"};

/// One column, less the row that may be its total.
struct Terms {
  double sum = 0;
  double largest = 0;     ///< in magnitude
  std::size_t count = 0;  ///< of those that are not 0

  [[nodiscard]] bool add_up_to(double total) const {
    const bool whole = sum == std::trunc(sum) && total == std::trunc(total);
    constexpr double printed_rounding = 1e-3;
    // Two terms may be the start of a series, such as 1, 2, 3.
    const bool is_series = count == 2 && 2 * std::abs(total) == 3 * largest;
    return count >= 2 && total != 0 && !is_series &&
           std::abs(sum - total) <= (whole ? 0 : printed_rounding * std::abs(total));
  }
};

}  // namespace

bool says_total(std::string_view cell) {
  // A subtotal is called "North Total".
  const std::string_view last_word = cell.substr(cell.rfind(' ') + 1);
  if (last_word.size() > total_words[1].size()) return false;
  const std::string word = lower_case(last_word);
  return std::ranges::count(total_words, word) > 0 && (word != "sum" || last_word == cell);
}

bool adds_up(const Table& table, std::size_t point, bool has_labels) {
  const auto* x = static_cast<const double*>(table.data);
  std::vector<Terms> others(table.d);
  for (std::size_t i = 0; i < table.n; ++i) {
    for (std::size_t c = 0; c < table.d && i != point; ++c) {
      const double value = x[i * table.d + c];
      others[c] = {others[c].sum + value, std::max(others[c].largest, std::abs(value)),
                   others[c].count + (value != 0 ? 1 : 0)};
    }
  }
  std::size_t columns = 0;  // that are not all zeros
  std::size_t sums = 0;
  std::size_t terms = 0;
  for (std::size_t c = 0; c < table.d; ++c) {
    const double total = x[point * table.d + c];
    columns += others[c].count > 0 ? 1 : 0;
    if (!others[c].add_up_to(total)) continue;
    ++sums;
    // Values of both signs can add up to one of their own size by chance, so they count for little.
    const bool is_largest = std::abs(total) > others[c].largest;
    terms += is_largest ? others[c].count : 2;
    // The other columns may hold means or shares.
    if (has_labels && is_largest && others[c].count >= std::max<std::size_t>(4, table.n - 1)) return true;
  }
  return (terms >= 6 && 2 * sums >= columns) || (has_labels && terms >= 3 && sums == columns);
}

void settle_totals(NamedTable& table, double* values, const std::vector<PointLine>& totals, const InputFile& source) {
  if (totals.empty()) return;
  constexpr std::size_t most_listed = 20;
  std::string lines;
  for (std::size_t t = 0; t < std::min(totals.size(), most_listed); ++t)
    lines += fmt::format("{}{}", t == 0 ? "" : ",", totals[t].line);
  if (totals.size() > most_listed) lines += ",...";
  if (!source.options.totals) {
    source.fail(totals.front().line, fmt::format("this row seems to be a total; if it is, say --totals yes or "
                                                 "--skip-lines {} to leave it out, and if it is a point, --totals no",
                                                 lines));
  }
  if (totals.size() == table.n) source.fail("every row is a total; say --totals no");
  std::vector<std::size_t> rows(totals.size());
  std::ranges::transform(totals, rows.begin(),
                         [&](const PointLine& own) { return row_of_point(own.point, table.dropped); });
  table.dropped.insert(table.dropped.end(), rows.begin(), rows.end());
  std::ranges::sort(table.dropped);
  double* kept = values + totals.front().point * table.d;
  for (std::size_t t = 0; t < totals.size(); ++t) {
    const std::size_t next = t + 1 < totals.size() ? totals[t + 1].point : table.n;
    kept = std::copy(values + (totals[t].point + 1) * table.d, values + next * table.d, kept);
  }
  table.n -= totals.size();
  table.notices.push_back(fmt::format("{}:{}: dropped as a total", source.name, lines));
}

}  // namespace kmbench::data
