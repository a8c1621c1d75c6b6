#include "cli/apply/weights.hpp"

#include <fmt/core.h>

#include <numeric>

#include "bench/support/console.hpp"
#include "bench/support/text.hpp"
#include "cli/apply/row_file.hpp"
#include "datasets/columns.hpp"

namespace kmbench::bench {
namespace {

bool names_a_file(const std::string& word) {
  std::error_code ignored;
  return word == "-" || (std::filesystem::exists(word, ignored) && !std::filesystem::is_directory(word, ignored));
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
  if (const std::string& word = request.weights; names_a_file(word)) {
    if (contains(table.header, word)) {
      throw InputError(
          fmt::format("--weights \"{0}\" is both a column and a file; give the column's number, or ./{0}", word));
    }
    if (word == "-" && request.file == "-") throw InputError("the points and --weights cannot both be standard input");
    return numbers_for_rows({"--weights", word, {.drop_missing = request.read.drop_missing, .takes_flags = false}},
                            table, first_row, n);
  }
  std::vector<std::size_t> others(table.d - 1);
  std::iota(others.begin(), others.end(), 0);
  std::vector<double> weights = data::doubles_of(data::take_columns(table, std::array{others.size()}));
  static_cast<data::Table&>(table) = data::take_columns(table, others);
  if (!table.names.empty()) table.names.pop_back();
  return weights;
}

}  // namespace kmbench::bench
