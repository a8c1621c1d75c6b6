#include "cli/apply/matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "datasets/columns.hpp"
#include "datasets/text/encoding.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

bool shares_a_name_elsewhere(const TableColumns& points, const TableColumns& other) {
  const std::set<std::string> known(points.names.begin(), points.names.end());
  for (std::size_t c = 0; c < other.count; ++c) {
    if (other.names[c] != points.names[c] && !other.names[c].empty() && known.contains(other.names[c])) return true;
  }
  return false;
}

std::string difference(const TableColumns& points, const TableColumns& other) {
  const std::set<std::string> known(points.names.begin(), points.names.end());
  const auto lacking =
      std::ranges::find_if(other.names, [&](const std::string& name) { return !known.contains(name); });
  return fmt::format(
      "{}{} have {}, and {} {}",
      lacking == other.names.end() ? ""
                                   : fmt::format("{} have no column {}; ", points.table, data::in_quotes(*lacking)),
      other.table, data::names_in_quotes(other.names), points.table, data::names_in_quotes(points.names));
}

}  // namespace

std::vector<std::size_t> matching_columns(const TableColumns& points, const TableColumns& other, bool chosen) {
  const bool named = !points.names.empty() && !other.names.empty();
  if (other.count != points.count) {
    throw InputError(fmt::format("{} have {}, and {} {}{}", other.table, counted(other.count, "column"), points.table,
                                 points.count, named ? "; " + difference(points, other) : ""));
  }
  if (named) {
    if (auto order = data::order_by_name(points.names, other.names)) return std::move(*order);
    if (!chosen || shares_a_name_elsewhere(points, other))
      throw InputError(difference(points, other) +
                       "; give them the same names, or say with --columns which to match by place");
  }
  std::vector<std::size_t> order(points.count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace kmbench::bench
