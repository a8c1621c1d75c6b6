#include "datasets/text/totals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "datasets/gaps.hpp"
#include "datasets/text/encoding.hpp"

namespace kmbench::data {

bool says_total(std::string_view cell) {
  constexpr std::array<std::string_view, 5> words{"total", "totals", "total:", "grand total", "sum"};
  return cell.size() <= words[3].size() && std::ranges::count(words, lower_case(cell)) > 0;
}

bool adds_up(const Table& table, std::size_t point, bool has_labels) {
  constexpr double printed_rounding = 1e-3;
  const auto* x = static_cast<const double*>(table.data);
  std::size_t columns = 0;  // that are not all zeros
  std::size_t sums = 0;
  std::size_t terms = 0;
  for (std::size_t c = 0; c < table.d; ++c) {
    const double total = x[point * table.d + c];
    double sum = 0;
    std::size_t count = 0;
    std::size_t i = 0;
    // Values of both signs can add up to one of their own size by chance, so a total must be the largest.
    for (; i < table.n && (i == point || std::abs(x[i * table.d + c]) <= std::abs(total)); ++i) {
      if (i == point) continue;
      sum += x[i * table.d + c];
      count += x[i * table.d + c] != 0 ? 1 : 0;
    }
    columns += total != 0 || i < table.n ? 1 : 0;
    if (i < table.n || count < 3 || std::abs(sum - total) > printed_rounding * std::abs(total)) continue;
    ++sums;
    terms += count;
  }
  // The other columns may hold means or shares.
  return sums > 0 && ((terms >= 6 && 2 * sums >= columns) || (has_labels && sums == columns));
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
