#include "datasets/formats/collector.hpp"

#include <fmt/core.h>

#include <cmath>

#include "datasets/counters.hpp"
#include "datasets/gaps.hpp"
#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/text/number.hpp"

namespace kmbench::data {

Collector::Collector(const InputFile& source, std::vector<std::string> names, std::vector<std::size_t> usual)
    : source_(source),
      names_(std::move(names)),
      choice_(choose_columns(source, names_, std::move(usual))),
      gaps_(names_.size()) {
  if (choice_.columns.empty())
    source.fail(
        "none of its columns is declared as numeric; --columns can choose a nominal one whose values are numbers");
}

void Collector::reserve(std::size_t rows) {
  const std::size_t d = choice_.columns.size();
  source_.require_shape(rows, d);
  require_memory(static_cast<double>(rows * d * sizeof(double)),
                 fmt::format("{}: reading its {} rows of {} columns as float64", source_.name, rows, d));
  values_.reserve(rows * d);
}

bool Collector::add(std::size_t line, std::span<const std::string_view> cells) {
  if (cells.size() != names_.size())
    source_.fail(line, fmt::format("the row has {} cells, and the table has {} columns", cells.size(), names_.size()));
  if (rows_ == max_points) source_.fail(line, fmt::format("it has more than the limit of {} rows", max_points));
  const std::size_t before = values_.size();
  if (before + choice_.columns.size() > values_.capacity())
    require_memory(2.0 * static_cast<double>(before * sizeof(double)), source_.name + ": reading it as float64");
  bool complete = true;
  for (const std::size_t c : choice_.columns) {
    const auto number = number_in(cells[c]);
    // In these formats a comma is never a decimal mark, unless the user says so.
    const bool good = number && (number->mark != ',' || source_.options.decimal == ',');
    if (good && std::abs(number->value) <= max_magnitude) {
      values_.push_back(number->value);
    } else if (source_.options.drop_missing && is_missing(cells[c])) {
      ++gaps_[c];
      complete = false;
    } else {
      const std::string remedy = number && !good ? "if its comma is decimal, say --decimal ,"
                                                 : cell_remedy(source_.options, is_missing(cells[c]));
      source_.fail(line, fmt::format("{} holds {}, which is {}; {}", column_title(names_, c), in_quotes(cells[c]),
                                     good ? "beyond the limit of 1e100" : "not a finite number", remedy));
    }
  }
  if (!complete) {
    values_.resize(before);
    dropped_.push_back(rows_);
  }
  ++rows_;
  return complete;
}

NamedTable Collector::finish(std::string_view why) && {
  if (rows_ == 0) source_.fail("it holds a header and no rows");
  double* values = values_.data();
  NamedTable table{table_of(std::move(values_), choice_.columns.size())};
  table.dropped = std::move(dropped_);
  name_columns(table, source_, names_, choice_, why);
  report_dropped(table, source_, gaps_);
  if (choice_.is_usual) leave_out_counters(table, values, source_);
  return table;
}

}  // namespace kmbench::data
