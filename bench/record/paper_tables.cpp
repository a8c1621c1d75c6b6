#include "bench/record/paper_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "bench/record/readings.hpp"

namespace kmbench::bench {
namespace {

constexpr std::array<std::string_view, 3> unit_names{"s", "ms", "µs"};
constexpr std::array<double, 3> units_in_a_second{1, 1e3, 1e6};

const Row* row_for(const Subject& job, const Claim& claim, const Results& results) {
  return results.rows.find(job.fields, label_for(claim.impl, claim.ranks));
}

std::vector<Subject> rows_of(const TableLayout& layout, const Experiment& experiment, const Results& results) {
  std::vector<Subject> jobs = matching(subjects_of(experiment), layout.where);
  const auto others = std::ranges::stable_partition(jobs, [](const Subject& job) { return !job.published.empty(); });
  if (others.begin() == jobs.begin()) return jobs;
  const auto measured = [&](const Subject& job) {
    return std::ranges::any_of(
        results.rows, [&](const Row& row) { return row.status == Status::ok && same_fields(row.job, job.fields); });
  };
  const bool papers_ran = std::any_of(jobs.begin(), others.begin(), measured);
  std::erase_if(jobs, [&](const Subject& job) { return job.published.empty() && (papers_ran || !measured(job)); });
  return jobs;
}

/// A table travels without its page, so a heading says where the hardware was not what the column is about.
std::string heading_of(const TableColumn& column, const TableLayout& layout, std::span<const Subject> jobs,
                       const Results& results) {
  if (!column.measured) return column.title;
  const Claim& claim = *column.measured;
  Strings remarks;
  if (!is_speedup(claim.measure)) remarks.emplace_back(unit_names.at(static_cast<std::size_t>(layout.unit)));
  for (const Subject& job : jobs) {
    const Row* row = row_for(job, claim, results);
    if (row == nullptr || row->status != Status::ok) continue;
    const auto gpus = static_cast<int>(number_in(row->details, "gpus"));
    if (row->hardware == Hardware::software || gpus < claim.gpus)
      add_once(remarks, gpus == 0 ? "no GPU" : "on " + counted(static_cast<std::size_t>(gpus), "GPU"));
  }
  return remarks.empty() ? column.title : fmt::format("{} ({})", column.title, joined(remarks, ", "));
}

TableCell given_cell(const Scalar* value) {
  return value != nullptr ? TableCell{*value, scalar_text(*value)} : TableCell();
}

TableCell measured_cell(const Subject& job, const Claim& claim, TimeUnit unit, const Results& results) {
  const Row* row = row_for(job, claim, results);
  if (row != nullptr && row->status > Status::skipped) return {.text = row->outcome()};
  const Reading reading = read_case(job, claim, {.any_hardware = true}, results);
  if (!reading.value) return {};
  const bool ratio = is_speedup(claim.measure);
  const double value = reading.value->value * (ratio ? 1 : units_in_a_second.at(static_cast<std::size_t>(unit)));
  return {value, figure_text(value) + (row->disturbed.empty() ? "" : "‡")};
}

PaperTable fill_table(const TableLayout& layout, const Experiment& experiment, const Results& results) {
  const std::vector<Subject> jobs = rows_of(layout, experiment, results);
  PaperTable table{
      .title = layout.title, .note = layout.note, .rows = std::vector<std::vector<TableCell>>(jobs.size())};
  for (const TableColumn& column : layout.columns) {
    table.columns.push_back(heading_of(column, layout, jobs, results));
    if (!column.field.empty()) table.keys = table.columns.size();
    for (std::size_t at = 0; at < jobs.size(); ++at) {
      const Subject& job = jobs[at];
      const std::size_t place = column.values.size() == 1 ? 0 : at;
      TableCell cell = given_cell(place < column.values.size() ? &column.values[place] : nullptr);
      if (!column.field.empty()) cell = given_cell(find_field(job.fields, column.field));
      if (!column.published.empty()) cell = given_cell(find_field(job.published, column.published));
      if (column.measured) cell = measured_cell(job, *column.measured, layout.unit, results);
      table.measured = table.measured || (column.measured && cell.value);
      table.rows[at].push_back(std::move(cell));
    }
  }
  const auto disturbed = [](const TableCell& cell) { return cell.text.ends_with("‡"); };
  if (std::ranges::any_of(table.rows, [&](const auto& row) { return std::ranges::any_of(row, disturbed); }))
    table.note += std::string(table.note.empty() ? "" : " ") + "‡ The machine was disturbed.";
  return table;
}

}  // namespace

std::vector<PaperTable> paper_tables(const Experiment& experiment, const Results& results) {
  std::vector<PaperTable> tables(experiment.tables.size());
  std::ranges::transform(experiment.tables, tables.begin(),
                         [&](const TableLayout& layout) { return fill_table(layout, experiment, results); });
  return tables;
}

}  // namespace kmbench::bench
