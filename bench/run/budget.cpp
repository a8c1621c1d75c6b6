#include "bench/run/budget.hpp"

#include <fmt/core.h>

#include "bench/record/paper_tables.hpp"
#include "bench/record/skips.hpp"
#include "bench/run/task.hpp"

namespace kmbench::bench {
namespace {

Forecast::Size forecast_size(const Case& job, const AdmittedWorker& admitted, int rounds) {
  const bool by_worker = !descriptor_of(job.problem).has_rounds && admitted.work > 0;
  // Each library's own rule ends such a fit, usually long before the limit.
  constexpr int usual_rounds = 25;
  if (job.settings.fit == FitScope::defaults) rounds = std::min(job.options.max_iter, usual_rounds);
  return {by_worker ? admitted.work : work_of(job) * (rounds + 1), job.data.d, job.k};
}

}  // namespace

Budget::Budget(const Plan& plan, const RunOptions& options) : experiment_(plan.experiment), options_(options) {
  std::set<Fields> included;
  for (const auto& [job, left_out] : plan.cases) {
    if (left_out.empty()) included.insert(fields_of(job));
  }
  for (const TableLayout& table : experiment_.tables) {
    for (const Subject& job :
         table_cases(table, experiment_, [&](const Fields& one) { return included.contains(one); })) {
      for (const TableColumn& column : table.columns) {
        if (!column.measured) continue;
        in_tables_.emplace(label_for(column.measured->impl, column.measured->ranks), job.fields);
        for (const std::string& other : column.measured->over) in_tables_.emplace(other, job.fields);
      }
    }
  }
}

void Budget::learn(const Case& job, const AdmittedWorker& admitted, const Row& row) {
  if (row.has("total"))
    forecasts_[admitted.worker].add(forecast_size(job, admitted, row.iterations.value_or(0)), row.time("total").value);
}

double Budget::predicted_seconds(const Case& job, const AdmittedWorker& admitted, int rounds) const {
  const auto known = forecasts_.find(admitted.worker);
  return known == forecasts_.end() ? 0 : known->second.seconds_for(forecast_size(job, admitted, rounds)).value_or(0);
}

std::string Budget::objection(const Case& job, const Contender& contender, double seconds) const {
  const std::string& name = contender.name;
  const bool exempt = contains(experiment_.exempt, name) || contains(job.exempt, name) ||
                      in_tables_.contains({contender.label(), fields_of(job)});
  const double allowed = allowance_of(options_, experiment_).seconds;
  if (exempt || contains(options_.required, name) || seconds <= allowed) return {};
  return fmt::format("{}: a run is predicted to take more than {:.3g} s; --require {} runs it", skip::over_budget,
                     allowed, name);
}

}  // namespace kmbench::bench
