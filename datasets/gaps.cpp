#include "datasets/gaps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "datasets/columns.hpp"
#include "datasets/limits.hpp"

namespace kmbench::data {

std::string cell_remedy(const ReadOptions& options, bool is_missing) {
  if (!options.takes_flags) return "mend the row";
  return fmt::format("{}, or leave the column out with --exclude or --columns",
                     is_missing ? "leave such rows out with --drop-missing" : "mend the row");
}

void report_dropped(NamedTable& table, const InputFile& source, std::span<const std::size_t> gaps) {
  const std::size_t count = table.dropped.size();
  if (!source.options.drop_missing || count == 0) return;
  const auto worst = std::ranges::max_element(gaps);
  const std::string title = column_title(table.header, static_cast<std::size_t>(worst - gaps.begin()));
  if (table.n == 0) {
    source.fail(fmt::format("every row has a missing value; {} lacks {} of {}, and --exclude leaves a column out",
                            title, *worst, count));
  }
  table.notices.push_back(fmt::format("{}: dropped {} row{} of {} with a missing value{}", source.name, count,
                                      count == 1 ? "" : "s", table.n + count,
                                      *worst > 1 ? fmt::format("; {} lacks {}", title, *worst) : ""));
}

std::size_t row_of_point(std::size_t point, std::span<const std::size_t> dropped) {
  // A dropped row's number, less its place in the list, is how many points come before it.
  const auto comes_first = [&](const std::size_t& row) {
    return row - static_cast<std::size_t>(&row - dropped.data()) <= point;
  };
  return point + static_cast<std::size_t>(std::ranges::partition_point(dropped, comes_first) - dropped.begin());
}

void settle_gaps(NamedTable& table, const InputFile& source, std::span<const std::size_t> columns) {
  if (is_whole(table.type)) return;
  std::vector<std::size_t> gaps(table.header.size());
  table.visit([&](const auto* x) {
    for (std::size_t at = 0; at < table.n * table.d; ++at) {
      const auto value = static_cast<double>(x[at]);
      if (std::isfinite(value)) continue;
      const std::size_t row = at / table.d;
      const std::size_t column = columns[at % table.d];
      if (!source.options.drop_missing) {
        source.fail(fmt::format("row {}, {} holds {}; {}", row + 1, column_title(table.header, column), value,
                                cell_remedy(source.options, true)));
      }
      ++gaps[column];
      if (table.dropped.empty() || table.dropped.back() != row) table.dropped.push_back(row);
    }
  });
  if (table.dropped.empty()) return;
  const Table all = table;
  const std::size_t n = all.n - table.dropped.size();
  require_memory(static_cast<double>(n * all.d * size_of(all.type)), fmt::format("{}: dropping rows", source.name));
  static_cast<Table&>(table) = make_table(all.type, n, all.d, [&](auto* out) {
    const auto* row = static_cast<const Pointee<decltype(out)>*>(all.data);
    for_each_row(n, table.dropped, [&](std::size_t point) {
      if (point != no_point) std::copy_n(row, all.d, out + point * all.d);
      row += all.d;
    });
  });
  report_dropped(table, source, gaps);
}

}  // namespace kmbench::data
