#include "bench/run/supervisor.hpp"

#include <fmt/core.h>

#include <list>

#include "bench/machine/host.hpp"
#include "bench/run/forecast.hpp"
#include "bench/run/measurement.hpp"
#include "bench/run/probe.hpp"

namespace kmbench::bench {
namespace {

Reply admit(Worker& worker, const Case& job, int threads) {
  Reply reply = worker.offer(shape_of(job, threads), job.max_iter);
  const std::size_t needed = task_bytes(job) + reply.host_bytes;
  if (const std::size_t free = usable_bytes(); reply.status == Status::ok && needed > free) {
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
  const Row* row = results.find(fields_of(job), contender.label());
  return row != nullptr && row->status == Status::ok ? row : nullptr;
}

/// A worker that has taken a case.
struct Taker {
  Worker* worker;
  double work;  ///< its own measure of the case; 0 if it gave none

  [[nodiscard]] Forecast::Size size_of(const Case& job, int rounds) const {
    return {job.problem == Problem::nearest && work > 0 ? work : work_of(job) * (rounds + 1), job.data.d, job.k};
  }
};

/// A plain k-means loop for the CPU has nothing to warm up that would show in a run this long.
constexpr double long_run_seconds = 0.5;

class Supervisor {
 public:
  Supervisor(const Plan& plan, const RunOptions& options, const Janitor& janitor, ResultsFile& file, Progress& progress)
      : plan_(plan),
        options_(options),
        janitor_(janitor),
        file_(file),
        progress_(progress),
        prober_(janitor.scratch()),
        workers_(workers_for(plan, options, janitor)) {}

  void leave_out(const PlannedCase& planned) {
    for (const Worker& worker : workers_) {
      if (measured_row(file_.results(), planned.job, worker.contender()) != nullptr) continue;
      Row row = blank_row(planned.job, worker);
      row.left_out = true;
      refuse(std::move(row), Reply::of(Status::skipped, planned.left_out));
    }
  }

  /// Returns whether there was anything to measure.
  bool run(const Case& job) {
    std::unique_ptr<Task> task;
    std::list<std::pair<Taker, Measurement>> open;
    for (const Taker& taker : admitted(job)) {
      if (!task) {
        progress_.step("making the data and the reference's answer");
        task = make_task(job, points_for(job), options_.threads, janitor_.scratch());
        if (plan_.experiment.ceilings) task->ask_for_ceilings();
      }
      if (auto measurement = prepare(job, *task, taker)) open.emplace_back(taker, std::move(*measurement));
    }
    file_.save();
    while (!open.empty()) {
      auto& [taker, measurement] = open.front();
      progress_.step(taker.worker->contender().label());
      measurement.visit(*task, gpu_workers());
      if (measurement.done()) {
        Row row = measurement.row();
        learn(job, taker, row);
        file_.put(std::move(row));
        file_.save();
        open.pop_front();
      } else {
        open.splice(open.end(), open, open.begin());
      }
    }
    return task != nullptr;
  }

 private:
  /// Neighbouring cases often share their data.
  const data::Table& points_for(const Case& job) {
    if (recipe_ != job.data) {
      points_ = {};
      points_ = data::make(job.data, options_.threads);
      recipe_ = job.data;
    }
    return points_;
  }

  static Row blank_row(const Case& job, const Worker& worker) {
    return {.job = fields_of(job),
            .impl = worker.contender().name,
            .ranks = worker.contender().ranks,
            .published = job.published};
  }

  void refuse(Row row, const Reply& reply) {
    row.status = reply.status;
    row.reason = reply.reason;
    file_.put(std::move(row));
  }

  [[nodiscard]] std::size_t gpu_workers() const {
    std::size_t count = 0;
    for (const Worker& worker : workers_)
      count += worker.on_gpu() ? static_cast<std::size_t>(worker.contender().processes) : 0;
    return count;
  }

  void learn(const Case& job, const Taker& taker, const Row& row) {
    if (row.has("total"))
      forecasts_[taker.worker].add(taker.size_of(job, row.iterations.value_or(0)), row.time("total").value);
  }

  /// The workers that have yet to measure the case, and can. Each has answered, so none is still starting up.
  std::vector<Taker> admitted(const Case& job) {
    for (Worker& worker : workers_) {
      // The libraries take seconds to import. A user's command or a launcher may want the machine to itself.
      if (worker.contender().peer) worker.start_early();
    }
    std::vector<Taker> takers;
    for (Worker& worker : workers_) {
      const Reply reply = admit(worker, job, options_.threads);
      if (const Row* kept = measured_row(file_.results(), job, worker.contender())) {
        learn(job, {&worker, reply.work}, *kept);
      } else if (reply.status != Status::ok) {
        refuse(blank_row(job, worker), reply);
      } else {
        takers.push_back({&worker, reply.work});
      }
    }
    return takers;
  }

  /// Nothing if the row is over budget, or the worker broke down in the probe.
  std::optional<Measurement> prepare(const Case& job, const Task& task, const Taker& taker) {
    Worker& worker = *taker.worker;
    const std::string& name = worker.contender().name;
    const bool exempt = contains(plan_.experiment.exempt, name) || contains(job.exempt, name);
    const Allowance allowance = allowance_of(options_, plan_.experiment);
    Row row = blank_row(job, worker);
    const double predicted = forecasts_[&worker].seconds_for(taker.size_of(job, task.rounds())).value_or(0);
    if (!exempt && !contains(options_.required, name) && predicted > allowance.seconds) {
      row.details = {{"predicted_seconds", predicted}};
      const std::string reason = fmt::format(
          "over budget: a run is predicted to take more than {:.3g} s; --require {} runs it", allowance.seconds, name);
      refuse(std::move(row), Reply::of(Status::skipped, reason));
      return std::nullopt;
    }
    const Reply probe = prober_.probe(worker, task.request().shape);
    if (probe.status != Status::ok) {
      refuse(std::move(row), probe);
      return std::nullopt;
    }
    const Reply& described = worker.description();
    row.hardware = described.hardware;
    row.device = described.device;
    row.self_timed = described.timer != "kmbench";
    const bool plain = job.problem == Problem::kmeans && described.hardware == Hardware::cpu &&
                       described.promise != Verdict::exact && !worker.contender().peer && !worker.contender().external;
    return Measurement(std::move(row), worker, allowance, probe.reason, !plain || predicted < long_run_seconds);
  }

  const Plan& plan_;
  const RunOptions& options_;
  const Janitor& janitor_;
  ResultsFile& file_;
  Progress& progress_;
  Prober prober_;
  data::Recipe recipe_;
  data::Table points_;
  std::vector<Worker> workers_;
  std::map<const Worker*, Forecast> forecasts_;
};

}  // namespace

void supervise(const Plan& plan, const RunOptions& options, const Janitor& janitor, ResultsFile& file,
               Progress& progress) {
  Supervisor supervisor(plan, options, janitor, file, progress);
  for (const PlannedCase& planned : plan.cases) {
    if (!planned.left_out.empty()) {
      supervisor.leave_out(planned);
      continue;
    }
    progress.begin(plan, planned.job);
    progress.end(supervisor.run(planned.job));
  }
  file.finish();
}

std::string preview(const Plan& plan, const RunOptions& options, const Janitor& janitor, const Results& so_far) {
  std::vector<Worker> workers = workers_for(plan, options, janitor);
  const Fields common = common_fields(plan.all_fields());
  std::vector<Strings> lines;
  Strings skips;
  for (const auto& [job, left_out] : plan.cases) {
    Strings takers;
    for (Worker& worker : workers) {
      const Contender& contender = worker.contender();
      if (!left_out.empty() || measured_row(so_far, job, contender) != nullptr) continue;
      const Reply reply = contender.external ? Reply() : admit(worker, job, options.threads);
      if (reply.status == Status::ok) takers.push_back(contender.label());
      if (reply.status != Status::ok)
        add_once(skips, printable(fmt::format("  skips {}: {}", contender.label(), reply.reason)) + '\n');
    }
    const std::string nobody = left_out.empty() ? "nothing" : left_out;
    lines.push_back(
        {fields_text(other_fields(fields_of(job), common)), takers.empty() ? nobody : joined(takers, ", ")});
  }
  return printable(plan.experiment.name + ": " + fields_text(common)) + '\n' +
         table_text({"case", "would run, within the time budget"}, "ll", lines) + joined(skips, "");
}

}  // namespace kmbench::bench
