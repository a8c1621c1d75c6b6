#include "cli/apply/weights.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "bench/support/console.hpp"
#include "bench/support/text.hpp"
#include "datasets/columns.hpp"
#include "datasets/gaps.hpp"

namespace kmbench::bench {
namespace {

bool names_a_file(const std::string& word) {
  std::error_code ignored;
  return word == "-" || (std::filesystem::exists(word, ignored) && !std::filesystem::is_directory(word, ignored));
}

std::vector<double> weights_in_file(const FitRequest& request, const data::NamedTable& table, std::size_t first_row,
                                    std::size_t n) {
  const std::string& word = request.weights;
  if (contains(table.header, word)) {
    throw InputError(
        fmt::format("--weights \"{0}\" is both a column and a file; give the column's number, or ./{0}", word));
  }
  if (word == "-" && request.file == "-") throw InputError("the points and --weights cannot both be standard input");
  const bool drops = request.read.drop_missing;
  const data::NamedTable weights = read_input(word, {.drop_missing = drops, .takes_flags = false});
  const std::size_t rows = n + table.dropped.size();
  // Where empty rows are all that is dropped, they may have no weight.
  const bool by_row = drops || weights.n * weights.d != n;
  const std::size_t count = weights.n * weights.d + (by_row ? weights.dropped.size() : 0);
  if (std::min(weights.n, weights.d) > 1 || (by_row && count != rows)) {
    throw InputError(fmt::format("{} has {} of {}; --weights needs one number for each of the {} {}",
                                 data::display_name(word), counted(weights.n + weights.dropped.size(), "row"),
                                 counted(weights.d, "column"), rows, rows == n ? "points" : "rows, dropped or not"));
  }
  return weights.visit([&](const auto* x) {
    if (!by_row) return std::vector<double>(x + first_row, x + first_row + table.n);
    // A missing weight is refused later, unless its row is dropped.
    std::vector<double> all;
    data::for_each_row(weights.n * weights.d, weights.dropped,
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

}  // namespace

std::string weights_file(const FitRequest& request) { return names_a_file(request.weights) ? request.weights : ""; }

data::ReadOptions columns_with_weights(const FitRequest& request) {
  data::ReadOptions options = request.read;
  if (!names_a_file(request.weights)) options.weights = request.weights;
  return options;
}

std::vector<double> take_weights(const FitRequest& request, data::NamedTable& table, std::size_t first_row,
                                 std::size_t n) {
  if (request.weights.empty() && !table.weights.empty())
    print_notices(Strings{fmt::format("{}: its rows have weights, which are used", data::display_name(request.file))});
  if (request.weights.empty()) return std::move(table.weights);
  if (names_a_file(request.weights)) return weights_in_file(request, table, first_row, n);
  std::vector<std::size_t> others(table.d - 1);
  std::iota(others.begin(), others.end(), 0);
  std::vector<double> weights = data::doubles_of(data::take_columns(table, std::array{others.size()}));
  static_cast<data::Table&>(table) = data::take_columns(table, others);
  if (!table.names.empty()) table.names.pop_back();
  return weights;
}

}  // namespace kmbench::bench
