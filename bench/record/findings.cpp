#include "bench/record/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/record/readings.hpp"
#include "bench/record/reference_run.hpp"

namespace kmbench::bench {
namespace {

/// What sets the three lists apart.
struct Kind {
  std::string_view yes;
  std::string_view no;
  Evidence evidence;
};

/// The experiment's figures that were measured, in words, by name.
using Figures = std::map<std::string, std::string>;

Reading steepest_rise(std::vector<Subject> jobs, const Claim& claim, const Kind& kind, const Results& results) {
  const auto work = [](const Subject& job) { return work_in(job.fields); };
  std::ranges::stable_sort(jobs, {}, work);
  Reading steepest{.reason = "it needs two cases"};
  for (std::size_t at = 1; at < jobs.size(); ++at) {
    const Reading before = read_case(jobs[at - 1], claim, kind.evidence, results);
    const Reading after = read_case(jobs[at], claim, kind.evidence, results);
    if (!before.value || !after.value) return before.value ? after : before;
    Estimate rise = scaled(ratio(*after.value, *before.value), work(jobs[at - 1]) / work(jobs[at]));
    // Cases of equal work have no order.
    if (work(jobs[at - 1]) == work(jobs[at]) && rise.value < 1) rise = ratio(*before.value, *after.value);
    if (!steepest.value || rise.value > steepest.value->value) steepest = {rise};
  }
  return steepest;
}

Reading read_cases(const std::vector<Subject>& jobs, const Claim& claim, const Kind& kind, const Results& results) {
  if (claim.reduce == Reduce::steepest) return steepest_rise(jobs, claim, kind, results);
  Reading reduced;
  std::optional<Estimate> first;
  for (const Subject& job : jobs) {
    Reading next = read_case(job, claim, kind.evidence, results);
    if (!next.value) return next;
    if (!first) first = next.value;
    if (claim.reduce >= Reduce::growth) next.value = ratio(*next.value, *first);
    const bool keep =
        reduced.value &&
        ((claim.reduce == Reduce::min && reduced.value->value <= next.value->value) ||
         ((claim.reduce == Reduce::max || claim.reduce == Reduce::worst) && reduced.value->value >= next.value->value));
    if (!keep) reduced = next;
  }
  return reduced;
}

Figures figures_of(const Experiment& experiment, std::span<const Subject> subjects, const Results& results) {
  Figures figures;
  for (const Claim& figure : experiment.figures) {
    const std::vector<Subject> jobs = matching(subjects, figure.where);
    std::vector<Estimate> values;
    const auto add = [&](const std::vector<Subject>& some) {
      if (const Reading reading = read_cases(some, figure, {}, results); reading.value)
        values.push_back(*reading.value);
    };
    if (figure.reduce == Reduce::each) {
      for (const Subject& job : jobs) add({job});
    } else {
      add(jobs);
    }
    if (!values.empty()) figures[figure.text] = marked_span_text(values, is_ratio(figure.measure, figure.reduce));
  }
  return figures;
}

/// Empty if the experiment has no sentence for the verdict whose figures were all measured.
std::string explanation_of(const Claim& claim, const std::string& verdict, const Figures& figures) {
  if (!claim.why.contains(verdict)) return {};
  for (const std::string& sentence : claim.why.at(verdict)) {
    bool whole = true;
    std::string filled = fill_in(sentence, [&](const std::string& name) {
      whole = whole && figures.contains(name);
      return whole ? figures.at(name) : "";
    });
    if (whole) return filled;
  }
  return {};
}

Finding finding_for(const std::vector<Subject>& jobs, std::optional<double> published, const Claim& claim,
                    const Kind& kind, const Results& results) {
  const Reading reading = read_cases(jobs, claim, kind, results);
  std::vector<Fields> cases(jobs.size());
  std::ranges::transform(jobs, cases.begin(), &Subject::fields);
  Finding finding{claim.text,           label_for(claim.impl, claim.ranks),
                  common_fields(cases), claim.measure,
                  claim.reduce,         claim.phase,
                  reading.over,         published,
                  claim.published_high, reading.value};
  finding.reason = reading.reason;
  finding.not_run = reading.not_run;
  if (kind.yes.empty()) return finding;

  const std::optional<double> at_least = claim.at_least_published ? published : claim.at_least;
  Strings rule;
  if (at_least) rule.push_back(fmt::format("at least {}", *at_least));
  if (claim.at_most) rule.push_back(fmt::format("at most {}", *claim.at_most));
  finding.rule = joined(rule, " and ");
  finding.verdict = "not measured";
  if (reading.value) {
    const double value = reading.value->value;
    finding.verdict = value >= at_least.value_or(value) && value <= claim.at_most.value_or(value) ? kind.yes : kind.no;
  }
  return finding;
}

std::vector<Finding> findings_for(const std::vector<Claim>& claims, const Kind& kind, const Figures& figures,
                                  std::span<const Subject> subjects, const Results& results) {
  std::vector<Finding> findings;
  for (const Claim& claim : claims) {
    const auto add = [&](const std::vector<Subject>& jobs, std::optional<double> published) {
      Finding& finding = findings.emplace_back(finding_for(jobs, published, claim, kind, results));
      finding.explanation = explanation_of(claim, finding.verdict, figures);
    };
    const std::vector<Subject> jobs = matching(subjects, claim.where);
    if (claim.reduce != Reduce::each) {
      if (!jobs.empty()) add(jobs, claim.published);
      continue;
    }
    for (const Subject& job : jobs) {
      const auto* figure = std::get_if<double>(find_field(job.published, claim.published_field));
      if (figure != nullptr || claim.published_field.empty()) add({job}, figure != nullptr ? *figure : claim.published);
    }
  }
  return findings;
}

}  // namespace

void add_findings(const Experiment& experiment, Results& results) {
  const std::vector<Subject> subjects = subjects_of(experiment);
  const Figures figures = figures_of(experiment, subjects, results);
  const Kind claim{"reproduced", "not reproduced"};
  results.claims = findings_for(experiment.claims, claim, figures, subjects, results);
  if (const Results* reference = reference_run_for(results))
    results.reference_claims = findings_for(experiment.claims, claim, {}, on_real_data(subjects), *reference);
  results.targets =
      findings_for(experiment.targets, {"met", "missed", {.least = Verdict::drifted, .approximate = true}}, figures,
                   subjects, results);
  results.context = findings_for(experiment.context, {.evidence = {.approximate = true}}, figures, subjects, results);
}

}  // namespace kmbench::bench
