#include "bench/compare/comparison.hpp"

#include <fmt/core.h>

#include "bench/compare/ratio.hpp"
#include "bench/compare/sides.hpp"
#include "bench/record/skips.hpp"

namespace kmbench::bench {
namespace {

const Results* find_experiment(const std::vector<Results>& side, const std::string& name) {
  const auto found = std::ranges::find(side, name, &Results::experiment);
  return found == side.end() ? nullptr : &*found;
}

/// Null when the side has no row in that place.
const Row* counterpart(const Row& row, const std::string& experiment, const std::vector<Results>& side) {
  const Results* results = find_experiment(side, experiment);
  return results == nullptr ? nullptr : results->rows.find(row.job, row.label());
}

bool is_ok(const Row* row) { return row != nullptr && row->status == Status::ok; }
bool is_broken(const Row* row) { return row != nullptr && row->status > Status::skipped; }

Fate fate_of(const Estimate& ratio, double threshold) {
  const double limit = 1 + threshold / 100;
  if (!ratio.low || !ratio.high) return ratio.value > limit ? Fate::undecided : Fate::untested;
  if (ratio.value > limit && *ratio.low > 1) return Fate::slower;
  if (*ratio.high > limit) return Fate::noisy;
  return ratio.value * limit < 1 && *ratio.high < 1 ? Fate::faster : Fate::same;
}

/// Two answers that are each within 1% of the reference's inertia can differ by this much.
constexpr double most_inertia_ratio = 1.02;

/// A start that is chosen afresh in each run spreads the inertia, so all the new runs must be worse than all the old.
bool has_more_inertia(const Row& before, const Row& after) {
  if (!before.judgement || !after.judgement || !before.judgement->inertia || !after.judgement->inertia) return false;
  const double most = before.inertias.empty() ? *before.judgement->inertia : std::ranges::max(before.inertias);
  const double least = after.inertias.empty() ? *after.judgement->inertia : std::ranges::min(after.inertias);
  return least > most_inertia_ratio * most;
}

/// Neither a drifted answer nor an approximate one is the worse of the two.
bool has_lower_verdict(const Row& before, const Row& after) {
  return before.judgement && after.judgement &&
         std::max(after.judgement->verdict, Verdict::drifted) < before.judgement->verdict;
}

/// What else changed, and may explain the times.
Strings remarks_on(const Row& before, const Row& after) {
  Strings remarks;
  if (before.judgement && after.judgement && before.judgement->verdict != after.judgement->verdict) {
    remarks.push_back(
        fmt::format("was {}, is {}", word_for(before.judgement->verdict), word_for(after.judgement->verdict)));
  }
  if (has_more_inertia(before, after))
    remarks.push_back(
        fmt::format("inertia {:.6g}, from {:.6g}", *after.judgement->inertia, *before.judgement->inertia));
  if (before.self_timed || after.self_timed) remarks.emplace_back("self-timed");
  if (before.iterations && after.iterations && before.iterations != after.iterations) {
    remarks.push_back(fmt::format("{} rounds, from {}", *after.iterations, *before.iterations));
  }
  for (const Row* row : {&before, &after}) {
    for (const std::string& cause : row->disturbed) add_once(remarks, "disturbed: " + cause);
  }
  return remarks;
}

/// Either row may be null. Nothing if the row ran on neither side.
std::optional<Change> change_of(const std::string& experiment, const Row* before, const Row* after,
                                const CompareOptions& options) {
  const Row& either = after != nullptr ? *after : *before;
  Change change{.experiment = experiment, .job = either.job, .label = either.label()};
  if (is_ok(before)) change.before = before->time(options.phase).value;
  if (is_ok(after)) change.after = after->time(options.phase).value;

  if (is_ok(before) && is_ok(after)) {
    const std::vector<double>& old_times = before->seconds.at(options.phase);
    const std::vector<double>& new_times = after->seconds.at(options.phase);
    const bool paired = !options.pair.empty() && old_times.size() == new_times.size();
    change.ratio = paired ? paired_ratio(old_times, new_times) : independent_ratio(old_times, new_times);
    change.fate = fate_of(*change.ratio, options.threshold);
    if (has_lower_verdict(*before, *after) || has_more_inertia(*before, *after)) change.fate = Fate::worse;
    change.remarks = remarks_on(*before, *after);
    if (!options.pair.empty() && !paired) change.remarks.emplace_back("not paired: use run --paired");
    if (!change.ratio->low)
      change.remarks.push_back(fmt::format("{} and {} samples", old_times.size(), new_times.size()));
  } else if (is_ok(after)) {
    change.fate = Fate::added;
  } else if (is_broken(after)) {
    change.fate = is_broken(before) ? Fate::still_broken : Fate::broken;
    change.remarks = {fmt::format("{}: {}", after->judgement ? "wrong" : word_for(after->status), after->reason)};
  } else if (is_ok(before)) {
    change.fate = after != nullptr && after->reason.starts_with(skip::dropped) ? Fate::dropped : Fate::vanished;
    if (after != nullptr) change.remarks = {"skipped: " + after->reason};
  } else {
    return std::nullopt;
  }
  return change;
}

std::vector<Change> changes_between(const Sides& sides, const CompareOptions& options) {
  std::vector<Change> changes;
  const auto add = [&](const std::string& experiment, const Row* before, const Row* after) {
    if (auto change = change_of(experiment, before, after, options)) changes.push_back(std::move(*change));
  };
  for (const Results& results : sides.after) {
    for (const Row& row : results.rows)
      add(results.experiment, counterpart(row, results.experiment, sides.before), &row);
  }
  for (const Results& results : sides.before) {
    for (const Row& row : results.rows) {
      if (counterpart(row, results.experiment, sides.after) == nullptr) add(results.experiment, &row, nullptr);
    }
  }
  return changes;
}

}  // namespace

Comparison compare(const CompareOptions& options) {
  const Sides sides = read_sides(options);
  Comparison comparison{.notices = sides.notices};
  for (const Results& after : sides.after) {
    const Results* before = find_experiment(sides.before, after.experiment);
    const std::string difference = before != nullptr ? hardware_difference(before->machine, after.machine) : "";
    if (difference.empty()) continue;
    if (!options.any_hardware) {
      comparison.obstacle = fmt::format("the hardware differs: {}; --allow-different-hardware goes on", difference);
      return comparison;
    }
    add_once(comparison.notices, "the hardware differs: " + difference);
  }

  comparison.changes = changes_between(sides, options);
  const auto none = [&](const auto& test) { return std::ranges::none_of(comparison.changes, test); };
  if (none([](const Change& change) { return change.ratio.has_value(); })) {
    comparison.obstacle =
        "nothing in common: no implementation was timed on the same experiment and case on both sides";
  } else if (none([](const Change& change) { return change.ratio && change.ratio->low; })) {
    comparison.obstacle = "no row has enough samples for a test; measure with --repetitions 6 or more";
  }
  return comparison;
}

}  // namespace kmbench::bench
