#include "bench/run/budget.hpp"

#include <fmt/core.h>

#include "bench/record/skips.hpp"
#include "bench/run/task.hpp"

namespace kmbench::bench {
namespace {

Forecast::Size forecast_size(const Case& job, const AdmittedWorker& admitted, int rounds) {
  const bool by_worker = !descriptor_of(job.problem).has_rounds && admitted.work > 0;
  return {by_worker ? admitted.work : work_of(job) * (rounds + 1), job.data.d, job.k};
}

}  // namespace

void Budget::learn(const Case& job, const AdmittedWorker& admitted, const Row& row) {
  if (row.has("total"))
    forecasts_[admitted.worker].add(forecast_size(job, admitted, row.iterations.value_or(0)), row.time("total").value);
}

double Budget::predicted_seconds(const Case& job, const AdmittedWorker& admitted, int rounds) const {
  const auto known = forecasts_.find(admitted.worker);
  return known == forecasts_.end() ? 0 : known->second.seconds_for(forecast_size(job, admitted, rounds)).value_or(0);
}

std::string Budget::objection(const Case& job, const std::string& name, double seconds) const {
  const bool exempt = contains(experiment_.exempt, name) || contains(job.exempt, name);
  const double allowed = allowance_of(options_, experiment_).seconds;
  if (exempt || contains(options_.required, name) || seconds <= allowed) return {};
  return fmt::format("{}: a run is predicted to take more than {:.3g} s; --require {} runs it", skip::over_budget,
                     allowed, name);
}

}  // namespace kmbench::bench
