#include "bench/record/conclusion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/record/paper_layout.hpp"
#include "bench/record/reference_run.hpp"
#include "bench/record/tables.hpp"

namespace kmbench::bench {
namespace {

/// Such as "0.6× to 2.1×, published 14× to 891×", over those that were measured.
std::string figures_text(std::span<const Finding> findings) {
  std::vector<Estimate> measured;
  std::vector<double> published;
  for (const Finding& finding : findings) {
    if (!finding.measured) continue;
    measured.push_back(*finding.measured);
    for (const std::optional<double>& end : {finding.published, finding.published_high}) {
      if (end) published.push_back(*end);
    }
  }
  if (measured.empty()) return {};
  const bool ratio = findings.front().is_ratio();
  return marked_span_text(measured, ratio) + (published.empty() ? "" : ", published " + span_text(published, ratio));
}

/// Such as "4 met, 1 missed".
std::string tally_text(std::span<const Finding> findings, std::initializer_list<const char*> verdicts) {
  Strings counts;
  for (const char* verdict : verdicts) {
    if (const auto count = std::ranges::count(findings, verdict, &Finding::verdict); count > 0)
      counts.push_back(fmt::format("{} {}", count, verdict));
  }
  return joined(counts, ", ");
}

bool is_left_out(const Finding& claim) { return claim.reason.starts_with("left out"); }

/// The claim whose reason the summary gives; null if all were reproduced.
const Finding* lead_claim(const Results& results) {
  const auto weight = [](const Finding& claim) {
    return std::tuple(claim.verdict == "not reproduced", !claim.measured, !claim.not_run, !is_left_out(claim),
                      claim.published);
  };
  const auto lead = std::ranges::max_element(results.claims, {}, weight);
  return lead != results.claims.end() && lead->verdict != "reproduced" ? &*lead : nullptr;
}

/// The reference run's findings on the claims that were not measured here.
std::vector<Finding> beside_the_gaps(const Results& results) {
  std::vector<Finding> found;
  for (std::size_t at = 0; at < results.reference_claims.size(); ++at) {
    if (!results.claims.at(at).measured && results.reference_claims[at].measured)
      found.push_back(results.reference_claims[at]);
  }
  return found;
}

/// Such as "not reproduced (2.05×, published 4.00× to 12.0×)", of findings of which some were measured.
std::string decision_text(std::span<const Finding> findings) {
  const std::string verdict =
      findings.size() == 1 ? findings.front().verdict : tally_text(findings, {"reproduced", "not reproduced"});
  return fmt::format("{} ({})", verdict, figures_text(findings));
}

std::string verdicts_text(const Results& results) {
  const std::string figures = figures_text(results.claims);
  std::string text = fmt::format("{}: {}", results.experiment,
                                 tally_text(results.claims, {"reproduced", "not reproduced", "not measured"}));
  const Finding* lead = lead_claim(results);
  if (lead != nullptr && lead->measured) text += "; measured " + figures;
  if (lead != nullptr && lead->not_run) {
    // The list of what was not run has the cause and the remedy.
    const std::string opening = lead->reason.substr(0, lead->reason.find_first_of(":;"));
    return paragraph(fmt::format("{} ({}{})", text, opening, is_left_out(*lead) ? "" : " was not run"), 2);
  }
  return paragraph(text, 2) + (lead != nullptr ? paragraph(lead->why(), 6) : "");
}

std::string reference_verdicts_text(const Results& results) {
  const std::vector<Finding> elsewhere = beside_the_gaps(results);
  if (elsewhere.empty()) return {};
  return paragraph(fmt::format("In the {}: {}", reference_run_name, decision_text(elsewhere)), 6);
}

std::string column_heading(const std::string& name, std::span<const Results* const> run) {
  const bool self_timed = std::ranges::any_of(run, [&](const Results* results) {
    return std::ranges::any_of(results->rows, [&](const Row& row) { return row.self_timed && row.impl == name; });
  });
  return self_timed ? name + " (self-timed)" : name;
}

/// The largest case among those in which the most of `shown` have a speedup; empty if there is none.
Strings speedups_line(const Results& results, const Strings& shown) {
  Strings best;
  std::pair<std::size_t, double> most{0, 0};
  for (const Fields& job : results.cases()) {
    const Fields size = fields_named(job, {"dataset", "n", "d", "k"});
    Strings line{results.experiment, fields_text(size), results.baseline};
    std::pair<std::size_t, double> merit{0, work_in(job) * std::max(number_in(job, "max_iter"), 1.0)};
    for (const std::string& name : shown) {
      const Row* row = name != results.baseline ? results.rows.find(job, name) : nullptr;
      const std::optional<Estimate> speedup = row != nullptr ? results.speedup(*row, "total") : std::nullopt;
      line.push_back(speedup ? figure_text(speedup->value) + "×" + speedup->mark() : "");
      merit.first += speedup ? 1 : 0;
    }
    line.push_back(tally_text(results.targets, {"met", "missed"}));
    if (merit.first > 0 && merit > most) std::tie(best, most) = std::pair(line, merit);
  }
  return best;
}

}  // namespace

std::string paper_text(const Results& results) {
  if (std::ranges::none_of(results.tables, &PaperTable::measured)) return {};
  std::string text =
      '\n' +
      paragraph(fmt::format("{}: {}", results.experiment, results.paper.empty() ? results.title : results.paper), 0);
  for (const PaperTable& table : results.tables)
    text += (&table == results.tables.data() ? "" : "\n") + paper_table_text(table);
  const Finding* lead = lead_claim(results);
  for (const std::span<const Finding> group : by_text(results.claims)) {
    if (figures_text(group).empty()) continue;
    text += paragraph(fmt::format("- {}: {}", group.front().text, decision_text(group)), 2);
    const auto explained = std::ranges::find_if(group, [](const Finding& one) { return !one.explanation.empty(); });
    if (explained != group.end() && (lead == nullptr || lead->explanation != explained->explanation))
      text += paragraph(explained->explanation, 6);
  }
  const std::vector<Finding> elsewhere = beside_the_gaps(results);
  for (const std::span<const Finding> group : by_text(elsewhere)) {
    text += paragraph(fmt::format("- {}: not measured here. In the {}: {}", group.front().text, reference_run_name,
                                  decision_text(group)),
                      2);
  }
  return text;
}

std::string conclusion_text(std::span<const Results* const> run, const Strings& own) {
  std::string text = '\n' + paragraph(fmt::format("Found on {}; {} profile", machine_text(run.front()->machine),
                                                  word_for(run.front()->profile)),
                                      0);
  Strings shown{"tuned-cpu", "tuned-cuda"};
  for (const std::string& name : own) add_once(shown, name);
  Strings notices;
  std::vector<Strings> lines;
  std::map<std::string, std::size_t> verdicts;
  std::size_t disturbed = 0;
  std::size_t on_sample = 0;
  for (const Results* results : run) {
    if (!results->claims.empty()) text += verdicts_text(*results) + reference_verdicts_text(*results);
    for (const std::string& notice : results->notices) add_once(notices, notice);
    if (Strings line = speedups_line(*results, shown); !line.empty()) lines.push_back(std::move(line));
    for (const Row& row : results->rows) {
      if (row.judgement) ++verdicts[word_for(row.judgement->verdict)];
      on_sample += row.judgement.value_or(Judgement()).sampled > 0 ? 1 : 0;
      disturbed += row.disturbed.empty() ? 0 : 1;
    }
  }
  Strings heading{"speedup in", "largest case", "over"};
  for (const std::string& name : shown) heading.push_back(column_heading(name, run));
  heading.emplace_back("targets");
  if (!lines.empty()) text += '\n' + table_text(heading, "lll" + std::string(shown.size(), 'r') + 'l', lines);
  if (text.find('*') != std::string::npos) text += paragraph(single_sample_note, 2);

  Strings counts;
  for (const char* verdict : {"exact", "close", "drifted", "approximate", "wrong"}) {
    if (verdicts.contains(verdict)) counts.push_back(fmt::format("{} {}", verdicts.at(verdict), verdict));
  }
  if (on_sample > 0) counts.back() += fmt::format("; {} of them only on a sample", on_sample);
  if (disturbed > 0) counts.back() += fmt::format("; the machine was disturbed in {}", disturbed);
  if (!counts.empty()) text += '\n' + paragraph("Rows checked against the reference: " + joined(counts, ", "), 2);
  for (const std::string& notice : notices) text += paragraph("Note: " + notice, 2);
  return text;
}

}  // namespace kmbench::bench
