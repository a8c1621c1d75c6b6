#include "bench/record/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace kmbench::bench {
namespace {

/// What sets the three lists apart.
struct Kind {
  std::string_view yes;
  std::string_view no;
  Verdict least;  ///< of a row that may support it
};

/// A figure, or why there is none.
struct Reading {
  std::optional<Estimate> value;
  std::string reason;
  std::string over;
};

Reading time_of(const Row* row, const std::string& name, const std::string& phase, const Claim& claim,
                const Kind& kind) {
  if (row == nullptr) return {.reason = name + " was not run"};
  if (row->status != Status::ok) return {.reason = row->left_out ? row->reason : name + ": " + row->reason};
  if (row->hardware == Hardware::software)
    return {.reason = fmt::format("{} ran on {}, which is no GPU", name, row->device)};
  if (row->judgement && row->judgement->verdict < kind.least) return {.reason = name + " drifted from the reference"};
  if (!row->has(phase) || row->time(phase).value <= 0) return {.reason = fmt::format("{} has no {} time", name, phase)};
  return {is_per_round(claim.measure) ? row->time_per_round(phase) : row->time(phase), {}, name};
}

Reading read_case(const Fields& job, const Claim& claim, const Kind& kind, const Results& results) {
  const std::string label = label_for(claim.impl, claim.ranks);
  const Row* measured = results.find(job, label);
  const Reading own = time_of(measured, label, claim.phase, claim, kind);
  if (const double gpus = own.value ? number_in(measured->details, "gpus") : claim.gpus; gpus < claim.gpus) {
    return {.reason = fmt::format("the claim is about {} GPUs, and {} took part", claim.gpus, gpus)};
  }
  if (!own.value || !is_speedup(claim.measure)) return {own.value, own.reason};
  if (claim.over == Strings{"memcpy"}) {
    const double copy = number_in(measured->details, "copy_seconds");
    return copy > 0 ? Reading{ratio({copy, copy, copy}, *own.value), {}, "memcpy"}
                    : Reading{.reason = "no memcpy was timed"};
  }
  Reading fastest;
  for (const std::string& name : claim.over) {
    // A phase that only one side has, such as "launch", is set against the other's total.
    const Row* row = results.find(job, name);
    const Reading other =
        time_of(row, name, row != nullptr && row->has(claim.phase) ? claim.phase : "total", claim, kind);
    if (fastest.value ? other.value && other.value->value < fastest.value->value
                      : other.value || fastest.reason.empty()) {
      fastest = other;
    }
  }
  if (fastest.value) fastest.value = ratio(*fastest.value, *own.value);
  return fastest;
}

Reading steepest_rise(std::vector<Fields> jobs, const Claim& claim, const Kind& kind, const Results& results) {
  const auto work = [](const Fields& job) {
    return number_in(job, "n") * number_in(job, "d") * std::max(number_in(job, "k"), 1.0);
  };
  std::ranges::stable_sort(jobs, {}, work);
  Reading steepest{.reason = "it needs two cases"};
  for (std::size_t at = 1; at < jobs.size(); ++at) {
    const Reading before = read_case(jobs[at - 1], claim, kind, results);
    const Reading after = read_case(jobs[at], claim, kind, results);
    if (!before.value || !after.value) return before.value ? after : before;
    Estimate rise = scaled(ratio(*after.value, *before.value), work(jobs[at - 1]) / work(jobs[at]));
    // Cases of equal work have no order.
    if (work(jobs[at - 1]) == work(jobs[at]) && rise.value < 1) rise = ratio(*before.value, *after.value);
    if (!steepest.value || rise.value > steepest.value->value) steepest = {rise};
  }
  return steepest;
}

Reading read_cases(const std::vector<Fields>& jobs, const Claim& claim, const Kind& kind, const Results& results) {
  if (claim.reduce == Reduce::steepest) return steepest_rise(jobs, claim, kind, results);
  Reading reduced;
  std::optional<Estimate> first;
  for (const Fields& job : jobs) {
    Reading next = read_case(job, claim, kind, results);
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

Finding finding_for(const std::vector<Fields>& jobs, std::optional<double> published, const Claim& claim,
                    const Kind& kind, const Results& results) {
  const Reading reading = read_cases(jobs, claim, kind, results);
  Finding finding{claim.text,           label_for(claim.impl, claim.ranks),
                  common_fields(jobs),  claim.measure,
                  claim.reduce,         claim.phase,
                  reading.over,         published,
                  claim.published_high, reading.value};
  finding.reason = reading.reason;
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

/// A case as claims look at it.
struct Subject {
  Fields fields;
  Fields as_real;  ///< a stand-in for missing data takes the real data's claims, and the findings name it
  const Fields* published;
};

std::vector<Subject> subjects_of(const Experiment& experiment) {
  std::vector<Subject> subjects;
  for (const Case& job : experiment.cases) {
    Case real = job;
    real.data.dataset = job.data.dataset.substr(0, job.data.dataset.rfind("-synthetic"));
    subjects.push_back({fields_of(job), fields_of(real), &job.published});
  }
  return subjects;
}

std::vector<Finding> findings_for(const std::vector<Claim>& claims, const Kind& kind,
                                  const std::vector<Subject>& subjects, const Results& results) {
  std::vector<Finding> findings;
  for (const Claim& claim : claims) {
    std::vector<Fields> jobs;
    for (const Subject& job : subjects) {
      if (!matches(job.fields, claim.where) && !matches(job.as_real, claim.where)) continue;
      if (std::ranges::any_of(jobs, [&](const Fields& seen) { return same_fields(seen, job.fields); })) continue;
      jobs.push_back(job.fields);
      if (claim.reduce != Reduce::each) continue;
      const auto* figure = std::get_if<double>(find_field(*job.published, claim.published_field));
      if (!claim.published_field.empty() && figure == nullptr) continue;
      findings.push_back(
          finding_for({jobs.back()}, figure != nullptr ? *figure : claim.published, claim, kind, results));
    }
    if (claim.reduce != Reduce::each && !jobs.empty())
      findings.push_back(finding_for(jobs, claim.published, claim, kind, results));
  }
  return findings;
}

}  // namespace

void add_findings(const Experiment& experiment, Results& results) {
  const std::vector<Subject> subjects = subjects_of(experiment);
  results.claims = findings_for(experiment.claims, {"reproduced", "not reproduced", Verdict::close}, subjects, results);
  results.targets = findings_for(experiment.targets, {"met", "missed", Verdict::drifted}, subjects, results);
  results.context = findings_for(experiment.context, {{}, {}, Verdict::close}, subjects, results);
}

}  // namespace kmbench::bench
