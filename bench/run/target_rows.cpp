#include "bench/run/target_rows.hpp"

#include <algorithm>

#include "bench/record/readings.hpp"

namespace kmbench::bench {
namespace {

/// One sample can be this much too slow by chance.
constexpr double clearly_slower = 1.25;

double time_for(const Claim& target, const Row& row) {
  return (is_per_round(target.measure) ? row.time_per_round(target.phase) : row.time(target.phase)).value;
}

bool is_outrun(const Row& row, const Claim& target, const FindRival& find_rival) {
  return row.has(target.phase) && std::ranges::any_of(target.over, [&](const std::string& name) {
           const std::optional<Row> rival = find_rival(name);
           return rival && rival->has(target.phase) &&
                  time_for(target, row) > clearly_slower * time_for(target, *rival);
         });
}

}  // namespace

bool a_target_rests_on(const Row& row, const Case& job, const Experiment& experiment, const FindRival& find_rival) {
  const Subject subject = subject_of(job);
  return std::ranges::any_of(experiment.targets, [&](const Claim& target) {
    if (!subject.is_among(target.where)) return false;
    if (target.impl == row.impl) return true;
    return experiment.paper.empty() && contains(target.over, row.impl) && !is_outrun(row, target, find_rival);
  });
}

}  // namespace kmbench::bench
