#include "cli/apply/weights.hpp"

#include <fmt/core.h>

#include <numeric>

#include "bench/support/console.hpp"
#include "bench/support/text.hpp"

namespace kmbench::bench {
namespace {

bool names_a_file(const std::string& word) {
  std::error_code ignored;
  return word == "-" || (std::filesystem::exists(word, ignored) && !std::filesystem::is_directory(word, ignored));
}

std::vector<double> weights_in_file(const FitRequest& request, const data::NamedTable& table, std::size_t first_row,
                                    std::size_t n) {
  const std::string& word = request.weights;
  if (contains(table.names, word)) {
    throw InputError(
        fmt::format("--weights \"{0}\" is both a column and a file; give the column's number, or ./{0}", word));
  }
  if (word == "-" && request.file == "-") throw InputError("the points and --weights cannot both be standard input");
  const data::NamedTable weights = read_input(word, {});
  if (std::min(weights.n, weights.d) > 1 || weights.n * weights.d != n) {
    throw InputError(fmt::format("{} has {} of {}; --weights needs one number for each of the {} points",
                                 data::display_name(word), counted(weights.n, "row"), counted(weights.d, "column"), n));
  }
  return weights.visit_any([&](const auto* x) { return std::vector<double>(x + first_row, x + first_row + table.n); });
}

/// Among the table's columns. A number counts the file's columns, as it does for --columns.
std::size_t weights_column(const FitRequest& request, const data::NamedTable& table) {
  const std::size_t others = table.d - 1;
  if (!request.read.columns.empty()) return others;
  std::vector<std::size_t> places = table.places;
  if (places.empty()) {
    places.resize(table.d);
    std::iota(places.begin(), places.end(), 0);
  }
  Strings names(std::ranges::max(places) + 1);
  for (std::size_t c = 0; c < table.names.size(); ++c) names[places[c]] = table.names[c];
  const std::vector<std::size_t> found = data::find_columns(Strings{request.weights}, names);
  const auto column = static_cast<std::size_t>(std::ranges::find(places, found.front()) - places.begin());
  if (found.size() > 1 || column == table.d) throw InputError("that is not one column of numbers");
  return column;
}

}  // namespace

data::ReadOptions columns_with_weights(const FitRequest& request) {
  data::ReadOptions options = request.read;
  if (request.weights.empty() || options.columns.empty() || names_a_file(request.weights)) return options;
  if (const std::string& word = request.weights;
      word.find('-') != std::string::npos && word.find_first_not_of("0123456789-") == std::string::npos)
    throw InputError(fmt::format("--weights \"{}\" is a range; it must be one column", word));
  std::erase(options.columns, request.weights);
  options.columns.push_back(request.weights);
  return options;
}

std::vector<double> take_weights(const FitRequest& request, data::NamedTable& table, std::size_t first_row,
                                 std::size_t n) {
  if (request.weights.empty()) return {};
  if (names_a_file(request.weights)) return weights_in_file(request, table, first_row, n);
  std::size_t column = 0;
  try {
    column = weights_column(request, table);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--weights \"{}\" is not a file, and as for {}, {}", request.weights,
                                 data::display_name(request.file), error.what()));
  }
  if (table.d == 1) throw InputError("--weights takes the only column, which leaves nothing to cluster");
  std::vector<double> weights = data::doubles_of(data::take_columns(table, std::array{column}));
  std::vector<std::size_t> others(table.d - 1);
  for (std::size_t c = 0; c < others.size(); ++c) others[c] = c < column ? c : c + 1;
  static_cast<data::Table&>(table) = data::take_columns(table, others);
  if (!table.names.empty()) table.names.erase(table.names.begin() + static_cast<std::ptrdiff_t>(column));
  return weights;
}

}  // namespace kmbench::bench
