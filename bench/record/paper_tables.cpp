#include "bench/record/paper_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "bench/record/reference_run.hpp"

namespace kmbench::bench {
namespace {

constexpr std::array<std::string_view, 3> unit_names{"s", "ms", "µs"};
constexpr std::array<double, 3> units_in_a_second{1, 1e3, 1e6};
constexpr const char* not_published = "n/a";

/// A column as it is being filled in.
struct FilledColumn {
  std::string heading;
  std::vector<TableCell> cells;
  Strings notes;  ///< what its marks and its heading mean

  [[nodiscard]] bool has_a_figure() const {
    return std::ranges::any_of(cells, [](const TableCell& cell) { return cell.value.has_value(); });
  }
};

TableCell given_cell(const Scalar& value) { return {value, scalar_text(value)}; }

TableCell published_cell(const Subject& job, const TableColumn& column) {
  const Scalar* figure = find_field(job.published, column.published);
  if (figure == nullptr) return {.text = not_published};
  if (column.published_per.empty()) return given_cell(*figure);
  double ratio = number_in(job.published, column.published);
  for (const std::string& name : column.published_per) {
    const double divisor = number_in(job.published, name);
    if (divisor <= 0) return {.text = not_published};
    ratio /= divisor;
  }
  return {ratio, figure_text(ratio)};
}

/// `all` are the table's cases in any profile, which is the order of a column's fixed values.
FilledColumn given_column(const TableColumn& column, std::span<const Subject> jobs, std::span<const Subject> all) {
  FilledColumn filled{column.title};
  for (const Subject& job : jobs) {
    const auto in_all = static_cast<std::size_t>(std::ranges::find(all, job.fields, &Subject::fields) - all.begin());
    const std::size_t place = column.values.size() == 1 ? 0 : in_all;
    TableCell cell = place < column.values.size() ? given_cell(column.values[place]) : TableCell{.text = not_published};
    if (!column.published.empty()) cell = published_cell(job, column);
    if (!column.field.empty()) {
      const Scalar* field = find_field(job.fields, column.field);
      cell = field != nullptr ? given_cell(*field) : TableCell();
    }
    if (!cell.value && cell.text == not_published)
      add_once(filled.notes, fmt::format("{}: the paper gives none.", not_published));
    filled.cells.push_back(std::move(cell));
  }
  return filled;
}

/// A table travels without its page, so a heading says where the hardware was not what the column is about.
FilledColumn measured_column(const TableColumn& column, const Claim& claim, TimeUnit unit,
                             std::span<const Subject> jobs, const Results& results, Strings remarks = {}) {
  const bool is_ratio = is_speedup(claim.measure);
  if (!is_ratio) remarks.emplace_back(unit_names.at(static_cast<std::size_t>(unit)));
  FilledColumn filled;
  for (const Subject& job : jobs) {
    TableCell& cell = filled.cells.emplace_back();
    const Row* row = results.rows.find(job.fields, label_for(claim.impl, claim.ranks));
    if (row == nullptr) continue;
    if (row->status > Status::skipped) cell.text = row->outcome();
    const Reading reading = read_case(job, claim, {.any_hardware = true}, results);
    if (!reading.value) continue;

    const double value = reading.value->value * (is_ratio ? 1 : units_in_a_second.at(static_cast<std::size_t>(unit)));
    cell = {value, figure_text(value) + reading.value->mark() + (row->disturbed.empty() ? "" : "‡")};
    if (reading.value->single_sample) add_once(filled.notes, single_sample_note);
    if (!row->disturbed.empty()) add_once(filled.notes, "‡ The machine was disturbed.");
    const auto gpus = static_cast<int>(number_in(row->details, "gpus"));
    if (row->hardware == Hardware::software || gpus < claim.gpus)
      add_once(remarks, gpus == 0 ? "no GPU" : "on " + counted(static_cast<std::size_t>(gpus), "GPU"));
    if (gpus < claim.gpus)
      add_once(filled.notes, "The ranks had fewer GPUs than the paper's, so their figures do not show scaling.");
  }
  filled.heading = remarks.empty() ? column.title : fmt::format("{} ({})", column.title, joined(remarks, ", "));
  return filled;
}

/// Of a speedup that this machine could not measure for want of a GPU, the reference run's.
std::optional<FilledColumn> reference_column(const TableColumn& column, const Claim& claim,
                                             std::span<const Subject> jobs, const Results& results) {
  const Results* reference = reference_run_for(results);
  const auto measured_here = [&](const Subject& job) { return read_case(job, claim, {}, results).value.has_value(); };
  if (reference == nullptr || !is_speedup(claim.measure) || std::ranges::any_of(jobs, measured_here))
    return std::nullopt;
  FilledColumn filled =
      measured_column(column, claim, TimeUnit::s, on_real_data(jobs), *reference, {std::string(reference_run_name)});
  if (!filled.has_a_figure()) return std::nullopt;
  filled.notes.push_back(fmt::format("This run had no GPU; the {} was measured on {} at commit {}.", reference_run_name,
                                     reference->machine.gpu, reference->build.commit));
  return filled;
}

PaperTable fill_table(const TableLayout& layout, const Experiment& experiment, const Results& results) {
  const auto was_run = [&](const Fields& job) {
    return std::ranges::any_of(results.rows,
                               [&](const Row& row) { return !row.left_out && same_fields(row.job, job); });
  };
  const std::vector<Subject> all = table_cases(layout, experiment, [](const Fields& /*job*/) { return true; });
  const std::vector<Subject> jobs = table_cases(layout, experiment, was_run);
  PaperTable table{.title = layout.title, .rows = std::vector<std::vector<TableCell>>(jobs.size())};

  Strings notes;
  if (!layout.note.empty()) notes.push_back(layout.note);
  if (!jobs.empty() && jobs.front().published.empty() && !all.front().published.empty()) {
    notes.emplace_back("This run has none of the paper's cases, so others stand in.");
  } else if (jobs.size() < all.size()) {
    notes.push_back(fmt::format("This run has {} of the table's {} rows.", jobs.size(), all.size()));
  }
  const auto add = [&](const FilledColumn& filled) {
    table.columns.push_back(filled.heading);
    for (std::size_t at = 0; at < jobs.size(); ++at) table.rows[at].push_back(filled.cells[at]);
    for (const std::string& note : filled.notes) add_once(notes, note);
  };
  for (const TableColumn& column : layout.columns) {
    if (!column.measured) {
      add(given_column(column, jobs, all));
      if (!column.field.empty()) table.keys = table.columns.size();
      continue;
    }
    const FilledColumn ours = measured_column(column, *column.measured, layout.unit, jobs, results);
    table.measured = table.measured || ours.has_a_figure();
    add(ours);
    if (const auto beside = reference_column(column, *column.measured, jobs, results)) add(*beside);
  }
  table.note = joined(notes, " ");
  return table;
}

}  // namespace

std::vector<Subject> table_cases(const TableLayout& layout, const Experiment& experiment,
                                 const std::function<bool(const Fields&)>& is_included) {
  std::vector<Subject> jobs = matching(subjects_of(experiment), layout.where);
  std::erase_if(jobs, [&](const Subject& job) { return !is_included(job.fields); });
  const auto stands_in = [](const Subject& job) { return job.published.empty(); };
  if (!std::ranges::all_of(jobs, stands_in)) std::erase_if(jobs, stands_in);
  return jobs;
}

std::vector<PaperTable> paper_tables(const Experiment& experiment, const Results& results) {
  std::vector<PaperTable> tables(experiment.tables.size());
  std::ranges::transform(experiment.tables, tables.begin(),
                         [&](const TableLayout& layout) { return fill_table(layout, experiment, results); });
  return tables;
}

}  // namespace kmbench::bench
