#include "bench/record/readings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bench/record/skips.hpp"

namespace kmbench::bench {
namespace {

Reading no_time_in(const Row& row) {
  return {.reason = row.left_out ? row.reason : row.label() + ": " + row.reason,
          .not_run = row.status == Status::skipped};
}

/// Why the hardware that a timed row ran on cannot decide the claim; empty if it can.
std::string hardware_fault(const Row& row, const Claim& claim, const Evidence& evidence) {
  if (evidence.any_hardware) return {};
  if (row.hardware == Hardware::software) return fmt::format("{} ran on {}, which is no GPU", row.label(), row.device);
  const double gpus = number_in(row.details, "gpus");
  if (row.label() != label_for(claim.impl, claim.ranks) || gpus >= claim.gpus) return {};
  return fmt::format("the claim is about {} GPUs, and {} took part", claim.gpus, gpus);
}

bool is_skipped_for_time(const Row& row) {
  return row.left_out || row.reason.starts_with(skip::over_budget) || row.reason.starts_with(skip::dropped);
}

/// Such a row's own remedy is more time. That is no use if the implementation's other rows show that it cannot run
/// here, or runs on the wrong hardware, so their reason is given in its place.
Reading why_skipped_for_time(const Row& skipped, const Claim& claim, const Evidence& evidence, const Results& results) {
  const Row* refused = nullptr;
  for (const Row& row : results.rows) {
    if (row.impl != skipped.impl || row.ranks != skipped.ranks || is_skipped_for_time(row)) continue;
    if (row.status == Status::skipped) refused = &row;
    if (row.status != Status::ok) continue;
    const std::string fault = hardware_fault(row, claim, evidence);
    return fault.empty() ? no_time_in(skipped) : Reading{.reason = fault};
  }
  return no_time_in(refused != nullptr ? *refused : skipped);
}

Reading time_of(const Row* row, const std::string& name, const std::string& phase, const Claim& claim,
                const Evidence& evidence, const Results& results) {
  if (row == nullptr) return {.reason = name + " was not run"};
  if (row->status != Status::ok)
    return is_skipped_for_time(*row) ? why_skipped_for_time(*row, claim, evidence, results) : no_time_in(*row);
  if (const std::string fault = hardware_fault(*row, claim, evidence); !fault.empty()) return {.reason = fault};
  if (row->is_approximate() ? !evidence.approximate : row->judgement && row->judgement->verdict < evidence.least)
    return {.reason = name + (row->is_approximate() ? " is approximate" : " drifted from the reference")};
  if (!row->has(phase) || row->time(phase).value <= 0) return {.reason = fmt::format("{} has no {} time", name, phase)};
  Estimate time = row->time(phase);
  if (claim.mean) time = {.value = mean(row->seconds.at(phase)), .single_sample = time.single_sample};
  return {is_per_round(claim.measure) ? row->per_round(time) : time, {}, name};
}

/// Of the fastest of those that the claim is over.
Reading time_to_beat(const Fields& job, const Claim& claim, const Evidence& evidence, const Results& results) {
  Reading fastest;
  for (const std::string& name : claim.over) {
    const Row* row = results.rows.find(job, name);
    std::string phase = claim.over_phase;
    // A phase that only one side has, such as "launch", is set against the other's total.
    if (phase.empty()) phase = row != nullptr && row->has(claim.phase) ? claim.phase : "total";
    const Reading other = time_of(row, name, phase, claim, evidence, results);
    if (fastest.value ? other.value && other.value->value < fastest.value->value
                      : other.value || fastest.reason.empty()) {
      fastest = other;
    }
  }
  return fastest;
}

Reading speedup_of(const Row& row, const Estimate& own, const Claim& claim, const Evidence& evidence,
                   const Results& results) {
  if (claim.over == Strings{"memcpy"}) {
    const double copy = number_in(row.details, "copy_seconds");
    return copy > 0 ? Reading{ratio({copy, copy, copy}, own), {}, "memcpy"} : Reading{.reason = "no memcpy was timed"};
  }
  Reading other = time_to_beat(row.job, claim, evidence, results);
  if (other.value) other.value = ratio(*other.value, own);
  return other;
}

}  // namespace

bool Subject::is_among(const Fields& where) const {
  return std::ranges::all_of(where, [&](const auto& field) {
    const Fields& own = find_field(fields, field.first) != nullptr ? fields : with_defaults;
    return matches(own, {field}) || matches(as_real, {field});
  });
}

Subject subject_of(const Case& job) {
  Case real = job;
  real.data.dataset = job.data.dataset.substr(0, job.data.dataset.rfind("-synthetic"));
  return {fields_of(job), fields_of(real), job.published, all_fields_of(job)};
}

std::vector<Subject> subjects_of(const Experiment& experiment) {
  std::vector<Subject> subjects(experiment.cases.size());
  std::ranges::transform(experiment.cases, subjects.begin(), subject_of);
  return subjects;
}

std::vector<Subject> on_real_data(std::span<const Subject> subjects) {
  std::vector<Subject> real(subjects.begin(), subjects.end());
  for (Subject& job : real) job.fields = job.as_real;
  return real;
}

std::vector<Subject> matching(std::span<const Subject> subjects, const Fields& where) {
  std::vector<Subject> found;
  std::set<Fields> seen;
  for (const Subject& job : subjects) {
    if (!job.is_among(where)) continue;
    if (seen.insert(sorted(job.fields)).second) found.push_back(job);
  }
  return found;
}

Reading read_case(const Subject& job, const Claim& claim, const Evidence& evidence, const Results& results) {
  const std::string label = label_for(claim.impl, claim.ranks);
  const Row* row = results.rows.find(job.fields, label);
  Reading reading = time_of(row, label, claim.phase, claim, evidence, results);
  if (!reading.value) return reading;
  reading =
      is_speedup(claim.measure) ? speedup_of(*row, *reading.value, claim, evidence, results) : Reading{reading.value};
  for (const std::string& name : claim.per) {
    const double divisor =
        std::max({number_in(job.fields, name), number_in(row->details, name), number_in(job.published, name)});
    if (divisor <= 0) return {.reason = fmt::format("{} has no \"{}\" to divide by", label, name)};
    if (reading.value) reading.value = scaled(*reading.value, 1 / divisor);
  }
  return reading;
}

}  // namespace kmbench::bench
