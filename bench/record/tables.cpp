#include "bench/record/tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/support/problem.hpp"

namespace kmbench::bench {
namespace {

std::string interval_text(const Estimate& ratio) {
  return ratio.low && ratio.high ? fmt::format("({}–{})", figure_text(*ratio.low), figure_text(*ratio.high)) : "";
}

std::string remarks_on(const Row& row) {
  Strings remarks;
  if (row.ranks > 0) {
    const double gpus = number_in(row.details, "gpus");
    remarks.push_back(fmt::format("{} on {} host(s), {} sent", gpus > 0 ? fmt::format("{} GPU(s)", gpus) : "CPUs",
                                  number_in(row.details, "hosts"),
                                  bytes_text(static_cast<std::size_t>(number_in(row.details, "bytes_sent")))));
  }
  if (const double read = number_in(row.details, "read_seconds"); read > 0) {
    remarks.push_back(
        fmt::format("a round is {} reads of the data", figure_text(row.time_per_round("solve").value / read)));
  }
  if (const Scalar* bound = find_field(row.details, "ceiling_bound")) {
    remarks.push_back(fmt::format("{}% of the ceiling on {}",
                                  figure_text(100 * number_in(row.details, "ceiling_share")), scalar_text(*bound)));
  }
  if (row.has("build")) remarks.push_back("built in " + seconds_text(row.time("build").value));
  if (row.time("total").single_sample) remarks.emplace_back("a single sample");
  if (row.self_timed) remarks.emplace_back("self-timed");
  if (row.is_approximate()) {
    const std::optional<double> ratio = row.judgement->inertia_ratio;
    remarks.push_back(ratio ? fmt::format("{:.4f} of the reference's inertia", *ratio)
                            : fmt::format("inertia {:.6g}", row.judgement->inertia.value_or(0)));
    if (const auto& held_out = row.judgement->held_out)
      remarks.push_back(fmt::format("held-out loss {:.6g}", held_out->loss));
    if (const auto& balance = row.judgement->balance) {
      remarks.push_back(fmt::format("imbalance {:.3f}, largest cluster {}× the mean", balance->imbalance,
                                    figure_text(balance->largest_over_mean)));
    }
  }
  for (const auto& [name, samples] : row.counters) remarks.push_back(fmt::format("{} {:.10g}", name, median(samples)));
  if (row.hardware == Hardware::software) remarks.emplace_back("on the CPU, not a GPU");
  if (const double share = row.judgement ? row.judgement->labels_differ.value_or(0) : 0; share > 0) {
    remarks.push_back(figure_text(100 * share) + "% of labels differ");
  }
  if (const Scalar* checked = find_field(row.details, "checked"))
    remarks.push_back("checked: " + scalar_text(*checked));
  if (!row.disturbed.empty()) remarks.push_back("disturbed: " + joined(row.disturbed, ", "));
  return joined(remarks, "; ");
}

/// The paper's speedup for this very row, if it gives one.
std::string published_speedup(const Row& row, const Results& results) {
  for (const Finding& claim : results.claims) {
    const bool about_row = claim.impl == row.label() && claim.reduce == Reduce::each && same_fields(claim.job, row.job);
    if (about_row && is_speedup(claim.measure) && claim.over == results.baseline && claim.published) {
      return fmt::format("{}×", *claim.published);
    }
  }
  return {};
}

Strings cells_of(const Row& row, const Results& results) {
  if (row.status != Status::ok) return {"", row.label(), row.outcome()};
  const std::optional<Estimate> speedup = results.speedup(row, "total");
  return {"",
          row.label(),
          row.judgement ? word_for(row.judgement->verdict) : "",
          row.iterations ? std::to_string(*row.iterations) : "",
          seconds_text(row.time("total").value),
          descriptor_of(results.problem).shows_mean ? seconds_text(mean(row.seconds.at("total"))) : "",
          seconds_text(row.time("solve").value),
          row.iterations ? seconds_text(row.time_per_round("total").value) : "",
          speedup ? figure_text(speedup->value) + "×" : "",
          speedup ? interval_text(*speedup) : "",
          published_speedup(row, results),
          row.has("launch") ? seconds_text(row.time("launch").value) : "",
          row.has("sum") ? seconds_text(row.time("sum").value) : "",
          remarks_on(row)};
}

std::string rows_text(const Results& results, const Fields& common) {
  std::vector<Strings> lines;
  const Fields* job = nullptr;
  for (const Row& row : results.rows) {
    if (row.status == Status::skipped) continue;
    lines.push_back(cells_of(row, results));
    if (job == nullptr || !same_fields(*job, row.job))
      lines.back().front() = fields_text(other_fields(row.job, common));
    job = &row.job;
  }
  if (lines.empty()) return {};
  return table_text({"case", "implementation", "verdict", "rounds", "total", "mean", "solve", "a round", "speedup",
                     "(95%)", "published", "launch only", "sum only", ""},
                    "lllrrrrrrlrrrl", lines);
}

std::string amount_text(const Finding& finding, double value) { return span_text({&value, 1}, finding.is_ratio()); }

/// A table of the findings with one text that were measured; empty if none was.
std::string group_text(std::span<const Finding> group, std::string_view kind, const Fields& common) {
  std::vector<Strings> lines;
  for (const Finding& finding : group) {
    if (!finding.measured) continue;
    std::string published = finding.published ? amount_text(finding, *finding.published) : "";
    if (finding.published_high) published += " to " + amount_text(finding, *finding.published_high);
    lines.push_back({"  " + fields_text(other_fields(finding.job, common)), published,
                     amount_text(finding, finding.measured->value),
                     finding.measured->single_sample ? "(a single sample)"
                     : finding.is_ratio()            ? interval_text(*finding.measured)
                                                     : "",
                     finding.over, finding.rule, finding.verdict});
  }
  if (lines.empty()) return {};
  return '\n' + printable(fmt::format("  {}: {}", kind, group.front().text)) + '\n' +
         table_text({"", "published", "measured", "(95%)", "over", "rule", "verdict"}, "lrrllll", lines);
}

std::string findings_text(std::span<const Finding> findings, std::string_view kind, const Fields& common) {
  std::string text;
  for (const std::span<const Finding> group : by_text(findings)) text += group_text(group, kind, common);
  return text;
}

}  // namespace

std::string ratio_text(const Estimate& ratio) {
  return figure_text(ratio.value) + (ratio.low ? "× " : "×") + interval_text(ratio);
}

std::string machine_text(const Machine& machine) {
  return fmt::format("{}, {}, {}", machine.cpu, counted(static_cast<std::size_t>(machine.threads), "thread"),
                     machine.gpu.empty() ? "no GPU" : machine.gpu);
}

std::string tables_text(const Results& results) {
  const Fields common = common_fields(results.cases());
  const std::string rows = rows_text(results, common);
  if (rows.empty()) return {};
  std::string text = '\n' + printable(results.experiment + (results.title.empty() ? "" : ": " + results.title)) + '\n';
  if (!results.paper.empty())
    text += printable(fmt::format("After {}; hardware: {}", results.paper, results.paper_hardware)) + '\n';
  text +=
      printable(fmt::format("{}; speedups are of total time, over {}", fields_text(common), results.baseline)) + '\n';
  return text + '\n' + rows + findings_text(results.claims, "Claim", common) +
         findings_text(results.context, "Context", common) + findings_text(results.targets, "Target", common);
}

std::string failures_text(const Results& results) {
  struct Group {
    std::string head;
    std::string reason;
    Strings cases;
  };
  const Fields common = common_fields(results.cases());
  std::vector<Group> groups;
  for (const Row& row : results.rows) {
    if (row.status <= Status::skipped) continue;
    const std::string head = word_for(row.status) + " " + row.label();
    auto group = std::ranges::find_if(groups, [&](const Group& g) { return g.head == head && g.reason == row.reason; });
    if (group == groups.end()) group = groups.insert(group, {head, row.reason});
    group->cases.push_back(fields_text(other_fields(row.job, common)));
  }
  std::string text;
  for (const auto& [head, reason, cases] : groups) {
    const std::string where = cases.size() > 3 ? fmt::format("{} cases", cases.size()) : joined(cases, "; ");
    text += printable(fmt::format("  {}: {}{}: {}", results.experiment, head, where.empty() ? "" : " (" + where + ")",
                                  reason)) +
            '\n';
  }
  return text;
}

}  // namespace kmbench::bench
