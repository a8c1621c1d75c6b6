// Which rows would take too long, going by each worker's smaller cases.
#pragma once

#include <map>
#include <set>
#include <string>

#include "bench/plan/plan.hpp"
#include "bench/record/results.hpp"
#include "bench/run/admission.hpp"
#include "bench/run/forecast.hpp"

namespace kmbench::bench {

class Budget {
 public:
  Budget(const Plan& plan, const RunOptions& options);

  void learn(const Case& job, const AdmittedWorker& admitted, const Row& row);

  /// For one run of so many rounds; 0 if there is nothing to go by.
  [[nodiscard]] double predicted_seconds(const Case& job, const AdmittedWorker& admitted, int rounds) const;

  /// Why a run of that length is skipped. Empty if it is within the budget, the implementation is exempt, or a
  /// table of the experiment shows the row.
  [[nodiscard]] std::string objection(const Case& job, const Contender& contender, double seconds) const;

 private:
  const Experiment& experiment_;
  const RunOptions& options_;
  std::set<std::pair<std::string, Fields>> in_tables_;  ///< the rows that a cell needs, by label and case
  std::map<const Worker*, Forecast> forecasts_;
};

}  // namespace kmbench::bench
