// Which of a plan's workers take a case.
#pragma once

#include "bench/plan/plan.hpp"
#include "bench/record/results.hpp"
#include "bench/run/janitor.hpp"
#include "bench/run/worker.hpp"

namespace kmbench::bench {

/// A worker that has taken a case.
struct AdmittedWorker {
  Worker* worker;
  double work;  ///< its own measure of the case; 0 if it gave none
};

/// None is started yet.
std::vector<Worker> workers_for(const Plan& plan, const RunOptions& options, const Janitor& janitor);

/// Null unless the results hold a good one.
const Row* measured_row(const Results& results, const Case& job, const Contender& contender);

inline bool is_dropped(const Case& job, const Contender& contender) { return contains(job.dropped, contender.name); }

/// Skipped if the case drops the worker or is for other hardware, the worker declines it, or it needs more than `free`
/// bytes of host memory.
Reply admit(Worker& worker, const Case& job, int threads, std::size_t free);

/// For `--dry-run`: who would run each case. It makes no data, and starts none of the user's commands.
std::string preview(const Plan& plan, const RunOptions& options, const Janitor& janitor, const Results& so_far);

}  // namespace kmbench::bench
