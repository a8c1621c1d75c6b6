#include "bench/run/supervisor.hpp"

#include <fmt/core.h>

#include <list>

#include "bench/machine/host.hpp"
#include "bench/run/forecast.hpp"
#include "bench/run/measurement.hpp"
#include "bench/run/probe.hpp"

namespace kmbench::bench {
namespace {

Reply admit(Worker& worker, const Case& job, int threads, std::size_t free) {
  Reply reply = worker.offer(shape_of(job, threads), job.options, job.settings);
  const std::size_t needed = task_bytes(job) + reply.host_bytes;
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
  const Row* row = results.find(fields_of(job), contender.label());
  return row != nullptr && row->status == Status::ok ? row : nullptr;
}

/// A worker that has taken a case.
struct AdmittedWorker {
  Worker* worker;
  double work;  ///< its own measure of the case; 0 if it gave none

  [[nodiscard]] Forecast::Size size_of(const Case& job, int rounds) const {
    return {!descriptor_of(job.problem).has_rounds && work > 0 ? work : work_of(job) * (rounds + 1), job.data.d, job.k};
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
      row.status = Status::skipped;
      row.reason = planned.left_out;
      file_.put(std::move(row));
    }
  }

  /// Returns whether there was anything to measure.
  bool run(const Case& job) {
    Turn turn{job, usable_bytes()};
    std::vector<Worker*> together;
    std::vector<Worker*> apart;
    for (Worker& worker : workers_) (runs_apart(worker) ? apart : together).push_back(&worker);
    measure(turn, together);
    for (Worker* worker : apart) measure_alone(turn, *worker);
    for (Worker* worker : std::exchange(turn.crowded_out, {})) {
      for (Worker& other : workers_) {
        if (other.on_gpu() || &other == worker) other.stop();
      }
      measure_alone(turn, *worker);
    }
    return turn.task != nullptr;
  }

 private:
  /// One case while it is being measured.
  struct Turn {
    const Case& job;
    std::size_t free_bytes;            ///< of the host, before the task was made
    std::unique_ptr<Task> task;        ///< made when a worker first takes the case
    std::vector<Worker*> crowded_out;  ///< skipped for want of GPU memory; each gets a second try, alone on the card
  };

  /// Every MPI rank holds a CUDA context of hundreds of megabytes, so such a worker lives for one row only.
  [[nodiscard]] bool runs_apart(const Worker& worker) const { return worker.contender().ranks > 0 && !options_.paired; }

  void measure_alone(Turn& turn, Worker& worker) {
    progress_.step(worker.contender().label());
    measure(turn, {&worker});
    if (runs_apart(worker)) worker.stop();
  }

  /// Visits the workers in turn, until each has its row.
  void measure(Turn& turn, const std::vector<Worker*>& workers) {
    std::list<std::pair<AdmittedWorker, Measurement>> open;
    for (const AdmittedWorker& admitted : admit_all(turn, workers)) {
      if (!turn.task) {
        progress_.step("making the data and the reference's answer");
        turn.task = descriptor_of(turn.job.problem)
                        .make_task(turn.job, points_for(turn.job), options_.threads, janitor_.scratch());
        if (plan_.experiment.ceilings) turn.task->ask_for_ceilings();
      }
      if (auto measurement = prepare(turn, admitted)) open.emplace_back(admitted, std::move(*measurement));
    }
    if (turn.task && turn.task->awaits_exact_answer()) {
      const auto exact = [](const auto& one) { return one.first.worker->description().promise == Verdict::exact; };
      open.sort([&](const auto& a, const auto& b) { return exact(a) && !exact(b); });
    }
    file_.save();
    while (!open.empty()) {
      auto& [admitted, measurement] = open.front();
      progress_.step(admitted.worker->contender().label());
      measurement.visit(*turn.task, gpu_workers());
      if (measurement.done()) {
        if (measurement.short_of_gpu_memory()) turn.crowded_out.push_back(admitted.worker);
        Row row = measurement.row();
        learn(turn.job, admitted, row);
        file_.put(std::move(row));
        file_.save();
        open.pop_front();
      } else {
        open.splice(open.end(), open, open.begin());
      }
    }
  }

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

  void refuse(Turn& turn, Worker& worker, const Reply& reply, Fields details = {}) {
    Row row = blank_row(turn.job, worker);
    row.status = reply.status;
    row.reason = reply.reason;
    row.details = std::move(details);
    file_.put(std::move(row));
    if (reply.short_of_gpu_memory) turn.crowded_out.push_back(&worker);
  }

  [[nodiscard]] std::size_t gpu_workers() const {
    std::size_t count = 0;
    for (const Worker& worker : workers_)
      count += worker.on_gpu() ? static_cast<std::size_t>(worker.contender().processes) : 0;
    return count;
  }

  void learn(const Case& job, const AdmittedWorker& admitted, const Row& row) {
    if (row.has("total"))
      forecasts_[admitted.worker].add(admitted.size_of(job, row.iterations.value_or(0)), row.time("total").value);
  }

  [[nodiscard]] double predicted_seconds(const Turn& turn, const AdmittedWorker& admitted) {
    return forecasts_[admitted.worker].seconds_for(admitted.size_of(turn.job, turn.task->rounds())).value_or(0);
  }

  /// Skips the row, and returns true, if one run is predicted to overrun.
  bool skip_over_budget(Turn& turn, const AdmittedWorker& admitted) {
    const std::string& name = admitted.worker->contender().name;
    const bool exempt = contains(plan_.experiment.exempt, name) || contains(turn.job.exempt, name);
    const double allowed = allowance_of(options_, plan_.experiment).seconds;
    const double predicted = predicted_seconds(turn, admitted);
    if (exempt || contains(options_.required, name) || predicted <= allowed) return false;
    const std::string reason =
        fmt::format("over budget: a run is predicted to take more than {:.3g} s; --require {} runs it", allowed, name);
    refuse(turn, *admitted.worker, Reply::of(Status::skipped, reason), {{"predicted_seconds", predicted}});
    return true;
  }

  /// The workers that have yet to measure the case, and can. Each has answered, so none is still starting up.
  std::vector<AdmittedWorker> admit_all(Turn& turn, const std::vector<Worker*>& workers) {
    for (Worker* worker : workers) {
      // The libraries take seconds to import. A user's command or a launcher may want the machine to itself.
      if (worker->contender().peer) worker->start_early();
    }
    std::vector<AdmittedWorker> accepted;
    for (Worker* worker : workers) {
      const Row* kept = measured_row(file_.results(), turn.job, worker->contender());
      // Ranks take seconds to start, so they are not asked when the answer would change nothing.
      const bool costly = runs_apart(*worker);
      if (costly && kept == nullptr && turn.task && skip_over_budget(turn, {worker, 0})) continue;
      const Reply reply =
          costly && kept != nullptr ? Reply() : admit(*worker, turn.job, options_.threads, turn.free_bytes);
      if (kept != nullptr) {
        learn(turn.job, {worker, reply.work}, *kept);
      } else if (reply.status != Status::ok) {
        refuse(turn, *worker, reply);
      } else {
        accepted.push_back({worker, reply.work});
      }
    }
    return accepted;
  }

  /// Nothing if the row is over budget, or the worker broke down in the probe.
  std::optional<Measurement> prepare(Turn& turn, const AdmittedWorker& admitted) {
    if (skip_over_budget(turn, admitted)) return std::nullopt;
    const Case& job = turn.job;
    Worker& worker = *admitted.worker;
    const Reply probe = prober_.probe(worker, turn.task->request().shape);
    if (probe.status != Status::ok) {
      refuse(turn, worker, probe);
      return std::nullopt;
    }
    Row row = blank_row(job, worker);
    const Reply& described = worker.description();
    row.hardware = described.hardware;
    row.device = described.device;
    row.command_hash = worker.contender().command_hash();
    row.self_timed = described.timer != "kmbench";
    const bool plain = descriptor_of(job.problem).has_rounds && described.hardware == Hardware::cpu &&
                       described.promise != Verdict::exact && !worker.contender().peer && !worker.contender().external;
    return Measurement(std::move(row), worker, allowance_of(options_, plan_.experiment), probe.reason,
                       !plain || predicted_seconds(turn, admitted) < long_run_seconds);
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
  std::vector<Strings> accepted(plan.cases.size());
  Strings skips;
  const std::size_t free = usable_bytes();
  for (Worker& worker : workers_for(plan, options, janitor)) {
    const Contender& contender = worker.contender();
    for (std::size_t at = 0; at < plan.cases.size(); ++at) {
      const auto& [job, left_out] = plan.cases[at];
      if (!left_out.empty() || measured_row(so_far, job, contender) != nullptr) continue;
      const Reply reply = contender.external ? Reply() : admit(worker, job, options.threads, free);
      if (reply.status == Status::ok) accepted[at].push_back(contender.label());
      if (reply.status != Status::ok)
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
