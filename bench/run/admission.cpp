#include "bench/run/admission.hpp"

#include <fmt/core.h>

#include "bench/machine/host.hpp"
#include "bench/record/skips.hpp"
#include "bench/run/task.hpp"

namespace kmbench::bench {

namespace {

/// A worker that cannot run here does not say what its hardware is.
bool is_of_other_kind(Worker& worker, const Case& job) {
  if (worker.contender().problem != job.problem) return true;
  if (job.on == RunsOn::any || worker.description().status != Status::ok) return false;
  return (worker.description().hardware == Hardware::gpu) != (job.on == RunsOn::gpu);
}

}  // namespace

Reply admit(Worker& worker, const Case& job, int threads, std::size_t free) {
  if (is_dropped(job, worker.contender())) {
    return Reply::of(Status::skipped, fmt::format("{}; --require {} runs it, if it can run here", skip::dropped,
                                                  worker.contender().name));
  }
  if (is_of_other_kind(worker, job)) return Reply::of(Status::skipped, std::string(skip::other_kind));
  const std::size_t cold_bytes = job.cold ? cache_sweep_bytes() : 0;
  Reply reply = worker.offer(
      {.shape = shape_of(job, threads), .options = job.options, .settings = job.settings, .cold_bytes = cold_bytes});
  const std::size_t needed = task_bytes(job, worker.contender().external) + cold_bytes + reply.host_bytes;
  if (reply.status == Status::ok && needed > free) {
    reply.status = Status::skipped;
    reply.reason = fmt::format("it needs {} of memory, and {} is free", bytes_text(needed), bytes_text(free));
  }
  return reply;
}

std::vector<Worker> workers_for(const Plan& plan, const RunOptions& options, const Janitor& janitor) {
  std::vector<Worker> workers;
  workers.reserve(plan.contenders.size());
  for (const Contender& contender : plan.contenders)
    workers.emplace_back(contender, janitor, options.threads, allowance_of(options, plan.experiment).timeout);
  return workers;
}

const Row* measured_row(const Results& results, const Case& job, const Contender& contender) {
  const Row* row = results.rows.find(fields_of(job), contender.label());
  return row != nullptr && row->status == Status::ok ? row : nullptr;
}

std::string preview(const Plan& plan, const RunOptions& options, const Janitor& janitor, const Results& so_far) {
  std::vector<Strings> accepted(plan.cases.size());
  Strings skips;
  const std::size_t free = usable_bytes();
  for (Worker& worker : workers_for(plan, options, janitor)) {
    const Contender& contender = worker.contender();
    for (std::size_t at = 0; at < plan.cases.size(); ++at) {
      const auto& [job, left_out] = plan.cases[at];
      if (!left_out.empty() || measured_row(so_far, job, contender) != nullptr) continue;
      if (contender.problem != job.problem) continue;
      const Reply reply = contender.external ? Reply() : admit(worker, job, options.threads, free);
      if (reply.status == Status::ok) accepted[at].push_back(contender.label());
      if (reply.status != Status::ok && reply.reason != skip::other_kind)
        add_once(skips, printable(fmt::format("  skips {}: {}", contender.label(), reply.reason)) + '\n');
    }
    worker.stop();
  }
  const Fields common = common_fields(plan.all_fields());
  std::vector<Strings> lines;
  for (std::size_t at = 0; at < plan.cases.size(); ++at) {
    const auto& [job, left_out] = plan.cases[at];
    const std::string nobody = left_out.empty() ? "nothing" : left_out;
    lines.push_back({fields_text(other_fields(fields_of(job), common)),
                     accepted[at].empty() ? nobody : joined(accepted[at], ", ")});
  }
  return printable(plan.experiment.name + ": " + fields_text(common)) + '\n' +
         table_text({"case", "would run, within the time budget"}, "ll", lines) + joined(skips, "");
}

}  // namespace kmbench::bench
