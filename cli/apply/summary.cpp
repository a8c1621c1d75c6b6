#include "cli/apply/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "bench/support/console.hpp"
#include "bench/support/json.hpp"

namespace kmbench::bench {
namespace {

std::size_t points_in(const Fit& fit) { return std::accumulate(fit.counts.begin(), fit.counts.end(), std::size_t{0}); }

/// Six significant digits, or more where a column's centres differ only further on.
int digits_for(const Points& centres, std::size_t rows, std::size_t column) {
  double low = centres.at(0, column);
  double high = low;
  for (std::size_t j = 1; j < rows; ++j) {
    low = std::min(low, centres.at(j, column));
    high = std::max(high, centres.at(j, column));
  }
  int digits = 6;
  for (double size = std::max(high, -low); digits < 17 && size >= 1000 * (high > low ? high - low : 1000); size /= 10)
    ++digits;
  return digits;
}

template <class Item>
std::string json_list(std::size_t count, const Item& item) {
  std::string json = "[";
  for (std::size_t i = 0; i < count; ++i) json += fmt::format("{}{}", i == 0 ? "" : ", ", item(i));
  return json + ']';
}

}  // namespace

std::string summary_text(const Fit& fit, const Strings& names) {
  const Points centres = centres_of(fit);
  const std::size_t rows = std::min<std::size_t>(centres.n, 32);
  const std::size_t columns = std::min<std::size_t>(centres.d, 8);
  Strings heading{"cluster", "points"};
  std::vector<Strings> cells(rows);
  for (std::size_t j = 0; j < rows; ++j) cells[j] = {std::to_string(j), std::to_string(fit.counts[j])};
  for (std::size_t c = 0; c < columns; ++c) {
    heading.push_back(names.empty() || names[c].empty() ? fmt::format("column {}", c + 1) : names[c]);
    const int digits = digits_for(centres, rows, c);
    for (std::size_t j = 0; j < rows; ++j) cells[j].push_back(fmt::format("{:.{}g}", centres.at(j, c), digits));
  }
  const std::string rounds = counted(static_cast<std::size_t>(fit.iterations), "round");
  const std::string ending = fit.converged ? "converged after " + rounds : "not converged after " + rounds;
  std::string text = fmt::format("{} of {}, k = {}, {}: {}, inertia {:.10g}\n\n{}", counted(points_in(fit), "point"),
                                 counted(centres.d, "column"), centres.n, fit.implementation,
                                 fit.iterations == 0 ? "labelled by the start" : ending, fit.inertia,
                                 table_text(heading, std::string(heading.size(), 'r'), cells));
  if (rows == centres.n && columns == centres.d) return text;
  return text + fmt::format("  ({} of {} centres and {} of {} columns; --centroids and --json give all)\n", rows,
                            centres.n, columns, centres.d);
}

std::string notices_json() {
  const std::span<const std::string> notices = printed_notices();
  return json_list(notices.size(), [&](std::size_t at) { return text_of(Json(notices[at])); });
}

std::string summary_json(const Fit& fit, const Strings& names, const std::string& more) {
  const Points centres = centres_of(fit);
  const auto centre = [&](std::size_t j) {
    return json_list(centres.d, [&](std::size_t c) { return centres.at(j, c); });
  };
  return fmt::format(R"({{"n": {}, "d": {}, "k": {}, "impl": {}, "strategy": {}, "iterations": {}, "converged": {}, )"
                     R"("inertia": {}{}, "columns": {}, "counts": {}, "centroids": {}, "notices": {}}})"
                     "\n",
                     points_in(fit), centres.d, centres.n, text_of(Json(fit.implementation)),
                     text_of(json_or_null(fit.strategy)), fit.iterations, fit.converged, fit.inertia, more,
                     json_list(names.size(), [&](std::size_t c) { return text_of(Json(names[c])); }),
                     json_list(centres.n, [&](std::size_t j) { return fit.counts[j]; }), json_list(centres.n, centre),
                     notices_json());
}

}  // namespace kmbench::bench
