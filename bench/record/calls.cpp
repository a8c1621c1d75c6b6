#include "bench/record/calls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace kmbench::bench {
namespace {

/// Below this, trees and bounds skip most products, so only the bytes set a floor.
constexpr double fewest_wide_columns = 16;

constexpr std::array<std::pair<const char*, const char*>, 2> packages{
    {{"kmbench-cpu", "Whole calls on the CPU, from NumPy arrays"},
     {"kmbench-cuda", "Whole calls on the GPU, from tensors on the card"}}};

template <class Enum>
Enum word_in(const Fields& job, std::string_view name) {
  const Scalar* word = find_field(job, name);
  return word != nullptr ? named<Enum>(scalar_text(*word), name) : Enum();
}

bool is_timed_call(const Row& row) { return row.has("solve") && word_in<Call>(row.job, "call") != Call::none; }

/// What the plain algorithm moves and computes. A multiplication and an addition are two operations.
struct Work {
  double bytes;
  double operations;
};

Work work_of_call(const Row& row) {
  const auto call = word_in<Call>(row.job, "call");
  const double n = number_in(row.job, "n");
  const double d = number_in(row.job, "d");
  const double k = std::max(number_in(row.job, "k"), 1.0);
  const double queries = number_in(row.job, "queries");
  const double asked = queries > 0 ? queries : n;
  const double row_bytes = d * static_cast<double>(size_of(word_in<Element>(row.job, "type")));
  const bool wide = d >= fewest_wide_columns;
  if (call == Call::kneighbors)
    return {((wide ? n : 0) + asked) * row_bytes + 8 * asked * k, wide ? 2 * asked * n * d : 0};
  const double passes = 1 + (call == Call::fit ? row.iterations.value_or(0) : 0);
  return {passes * (asked + k) * row_bytes + 4 * asked * (call == Call::transform ? k : 1),
          wide ? passes * 2 * asked * k * d : 0};
}

double best_rate(const Results& results, const Row& on_par, std::string_view name) {
  double best = 0;
  for (const Row& row : results.rows) {
    if (row.hardware == on_par.hardware) best = std::max(best, number_in(row.details, name));
  }
  return best;
}

const Row* fastest_rival(const Results& results, const Row& own) {
  const Row* fastest = nullptr;
  for (const Row& row : results.rows) {
    if (&row == &own || !row.has("solve") || row.hardware != own.hardware || !same_fields(row.job, own.job)) continue;
    if (fastest == nullptr || row.time("solve").value < fastest->time("solve").value) fastest = &row;
  }
  return fastest;
}

TableCell text_cell(const std::string& text) { return {text, text}; }

TableCell time_cell(const Row& row, const std::string& phase) {
  if (!row.has(phase)) return {};
  const Estimate time = row.time(phase);
  return {time.value, seconds_text(time.value) + (phase == "solve" ? time.mark() : "")};
}

TableCell share_cell(const Row& row) {
  const Scalar* bound = find_field(row.details, "ceiling_bound");
  if (bound == nullptr) return {};
  const double share = number_in(row.details, "ceiling_share");
  return {share, fmt::format("{}% of {}", share < 0.001 ? "<0.1" : figure_text(100 * share), scalar_text(*bound))};
}

std::string fit_text(const Fields& job) {
  const auto scope = word_in<FitScope>(job, "fit");
  if (scope == FitScope::defaults) return "fit, defaults";
  const Scalar* start = scope == FitScope::seeded ? find_field(job, "start") : nullptr;
  return fmt::format("fit{}, {}", start != nullptr ? " from " + scalar_text(*start) : "",
                     counted(static_cast<std::size_t>(number_in(job, "max_iter")), "round"));
}

/// Such as "predict 256 rows", or "fit, 20 rounds".
std::string call_text(const Fields& job) {
  const auto call = word_in<Call>(job, "call");
  const auto count = [&](const char* field) { return static_cast<std::size_t>(number_in(job, field)); };
  if (call == Call::fit) return fit_text(job);
  if (call == Call::kneighbors && count("queries") > 0)
    return fmt::format("kneighbors, {} {}", count("queries"), count("queries") == 1 ? "query" : "queries");
  return fmt::format("{}, {}", word_for(call), count("queries") > 0 ? counted(count("queries"), "row") : "all rows");
}

std::vector<TableCell> cells_for(const Row& own, const Results& results, const Fields& common) {
  const Fields data = fields_not_named(other_fields(own.job, common), {"call", "queries", "max_iter", "fit", "start"});
  const bool searches = word_in<Call>(own.job, "call") == Call::kneighbors;
  std::vector cells{text_cell(call_text(own.job)), text_cell(fields_text(data)), time_cell(own, "solve"),
                    share_cell(own)};
  const Row* rival = fastest_rival(results, own);
  if (rival != nullptr) {
    const Estimate lead = ratio(rival->time("solve"), own.time("solve"));
    cells.insert(cells.end(), {text_cell(rival->label()),
                               time_cell(*rival, "solve"),
                               {lead.value, figure_text(lead.value) + "×" + lead.mark()}});
  }
  cells.resize(7);
  Strings remarks;
  if (searches && own.has("build"))
    remarks.push_back("build " + time_cell(own, "build").text +
                      (rival != nullptr ? " against " + time_cell(*rival, "build").text : ""));
  if (rival != nullptr && rival->is_approximate() && own.judgement && own.judgement->inertia > 0.0) {
    const double inertia = rival->judgement->inertia.value_or(0) / *own.judgement->inertia;
    remarks.push_back(fmt::format("its inertia {:+.2f}%", 100 * (inertia - 1)));
  }
  if (rival != nullptr && rival->judgement && rival->judgement->verdict == Verdict::drifted)
    remarks.emplace_back("its answer drifted");
  cells.push_back(remarks.empty() ? TableCell{.text = ""} : text_cell(joined(remarks, "; ")));
  return cells;
}

}  // namespace

void add_ceiling_shares(Results& results) {
  std::vector<Row> rows;
  for (Row row : results.rows) {
    if (!is_timed_call(row) || matches(row.job, {{"sparse", true}})) continue;
    const double read_rate = best_rate(results, row, "read_bytes_per_second");
    const double product_rate = best_rate(results, row, "operations_per_second");
    if (read_rate <= 0 || product_rate <= 0) continue;
    const Work work = work_of_call(row);
    const double reading = work.bytes / read_rate;
    const double multiplying = work.operations / product_rate;
    std::erase_if(row.details, [](const auto& field) { return field.first.starts_with("ceiling_"); });
    row.details.emplace_back("ceiling_share", std::max(reading, multiplying) / row.time("solve").value);
    row.details.emplace_back("ceiling_bound", reading >= multiplying ? "bytes" : "products");
    rows.push_back(std::move(row));
  }
  for (Row& row : rows) results.rows.put(std::move(row));
}

std::vector<PaperTable> call_tables(const Results& results) {
  std::vector<PaperTable> tables;
  for (const auto& [package, title] : packages) {
    std::vector<const Row*> own;
    std::vector<Fields> jobs;
    for (const Row& row : results.rows) {
      if (row.impl != package || !is_timed_call(row)) continue;
      own.push_back(&row);
      jobs.push_back(row.job);
    }
    if (own.empty()) continue;
    PaperTable& table = tables.emplace_back(
        PaperTable{.title = title,
                   .note = "A ratio is the fastest rival's time over ours, so below 1 we lose.",
                   .columns = {"call", "data", package, "ceiling", "fastest rival", "its time", "ratio", "remarks"},
                   .measured = true,
                   .keys = 2});
    const Fields common = common_fields(jobs);
    for (const Row* row : own) table.rows.push_back(cells_for(*row, results, common));
  }
  return tables;
}

}  // namespace kmbench::bench
