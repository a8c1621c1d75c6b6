#include "bench/run/supervisor.hpp"

#include <fmt/core.h>

#include <list>

#include "bench/machine/host.hpp"
#include "bench/run/admission.hpp"
#include "bench/run/budget.hpp"
#include "bench/run/measurement.hpp"
#include "bench/run/probe.hpp"
#include "bench/run/target_rows.hpp"

namespace kmbench::bench {
namespace {

using OpenRows = std::list<std::pair<AdmittedWorker, Measurement>>;

/// A plain k-means loop for the CPU has nothing to warm up that would show in a run this long.
constexpr double long_run_seconds = 0.5;
/// A request costs some 10 ms, however short its run.
constexpr std::size_t most_requests_in_a_sample = 5;

class Supervisor {
 public:
  Supervisor(const Plan& plan, const RunOptions& options, const Janitor& janitor, ResultsFile& file, Progress& progress)
      : plan_(plan),
        options_(options),
        janitor_(janitor),
        file_(file),
        progress_(progress),
        prober_(janitor.scratch()),
        workers_(workers_for(plan, options, janitor)),
        budget_(plan, options) {}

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
    for (Worker& worker : workers_) {
      if (plan_.has_row(job, worker.contender())) (runs_apart(worker) ? apart : together).push_back(&worker);
    }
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
    std::size_t free_bytes;                ///< of the host, before the task was made
    std::unique_ptr<Task> task;            ///< made when a worker first takes the case
    std::vector<AdmittedWorker> admitted;  ///< those that are being measured side by side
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
    OpenRows open;
    turn.admitted = admit_all(turn, workers);
    for (const AdmittedWorker& admitted : turn.admitted) {
      if (!turn.task) {
        progress_.step("making the data and the reference's answer");
        turn.task = descriptor_of(turn.job.problem)
                        .make_task(turn.job, points_for(turn.job), options_.threads, janitor_.scratch());
        if (plan_.experiment.ceilings) turn.task->ask_for_ceilings();
        if (turn.job.cold) turn.task->ask_for_cold_caches(cache_sweep_bytes());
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
      const bool audited = admitted.worker->contender().external && !options_.trusted;
      // The others' visits may have shown that it needs no more. But an audit must follow a visit of its own.
      if (!audited) ask_for_interval(turn.job, measurement, open);
      if (!measurement.done()) {
        progress_.step(admitted.worker->contender().label());
        measurement.visit(*turn.task, gpu_workers());
        ask_for_interval(turn.job, measurement, open);
      }
      if (measurement.done()) {
        if (measurement.short_of_gpu_memory()) turn.crowded_out.push_back(admitted.worker);
        if (audited) audit(turn, *admitted.worker, measurement);
        Row row = measurement.row();
        budget_.learn(turn.job, admitted, row);
        file_.put(std::move(row));
        file_.save();
        open.pop_front();
      } else {
        open.splice(open.end(), open, open.begin());
      }
    }
  }

  /// In the full profile, a row that a target rests on takes six samples whatever they cost.
  void ask_for_interval(const Case& job, Measurement& measurement, const OpenRows& open) const {
    if (options_.profile != Profile::full) return;
    const Row row = measurement.row();
    const auto rival = [&](const std::string& name) -> std::optional<Row> {
      for (const auto& [admitted, other] : open) {
        if (admitted.worker->contender().label() == name) return other.row();
      }
      const Row* finished = file_.results().rows.find(row.job, name);
      return finished != nullptr ? std::optional(*finished) : std::nullopt;
    };
    measurement.need_interval(a_target_rests_on(row, job, plan_.experiment, rival));
  }

  /// The untimed checks for a user's own worker, whose answer was the last to be judged.
  void audit(Turn& turn, Worker& worker, Measurement& measurement) {
    if (!measurement.is_ok()) return;
    if (const std::string fault = turn.task->fault_on_decoy(worker); !fault.empty()) return measurement.fail(fault);
    if (measurement.equals_reference()) return;
    const Reply probe = probe_for(turn, worker, turn.job.data.n);
    if (!probe.reason.empty() && !probe.short_of_gpu_memory)
      measurement.fail(
          fmt::format("it failed the probe of {} rows: {}", std::max(turn.job.data.n, probe_rows), probe.reason));
  }

  Reply probe_for(const Turn& turn, Worker& worker, std::size_t rows) {
    Shape shape = turn.task->request().shape;
    shape.n = rows;
    // A probe shows that rounds are made as they are claimed.
    const bool needless =
        turn.job.on_ladder || (turn.job.settings.call != Call::none && turn.job.options.max_iter == 0);
    return needless ? Reply() : prober_.probe(worker, shape, turn.job.options.max_iter);
  }

  [[nodiscard]] Shifting shifting_for(const Turn& turn, Worker& worker) const {
    if (options_.trusted || !turn.task->can_shift(worker.description())) return Shifting::none;
    const auto can = [](const AdmittedWorker& one) { return one.worker->description().takes("shifts"); };
    // Paired samples must be taken in the same way.
    const bool by_worker = options_.paired ? std::ranges::all_of(turn.admitted, can) : can({&worker, 0});
    return by_worker ? Shifting::by_worker : Shifting::by_supervisor;
  }

  [[nodiscard]] Allowance allowance_for(const Case& job, Shifting shifting) const {
    Allowance allowance = allowance_of(options_, plan_.experiment);
    if (shifting == Shifting::by_supervisor)
      allowance.most_runs = std::min(allowance.most_runs, most_requests_in_a_sample);
    if (job.cold) allowance.most_runs = 1;
    return allowance;
  }

  /// Neighbouring cases often share their data.
  const data::Table& points_for(const Case& job) {
    if (const data::Recipe recipe = recipe_of(job); recipe_ != recipe) {
      points_ = {};
      points_ = data::make(recipe, options_.threads);
      recipe_ = recipe;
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

  /// Skips the row, and returns true, if one run is predicted to overrun.
  bool skip_over_budget(Turn& turn, const AdmittedWorker& admitted) {
    const double predicted = budget_.predicted_seconds(turn.job, admitted, turn.task->rounds());
    const std::string reason = budget_.objection(turn.job, admitted.worker->contender(), predicted);
    if (reason.empty()) return false;
    refuse(turn, *admitted.worker, Reply::of(Status::skipped, reason), {{"predicted_seconds", predicted}});
    return true;
  }

  /// The workers that have yet to measure the case, and can. Each has answered, so none is still starting up.
  std::vector<AdmittedWorker> admit_all(Turn& turn, const std::vector<Worker*>& workers) {
    for (Worker* worker : workers) {
      // The libraries take seconds to import. A user's command or a launcher may want the machine to itself.
      const Contender& contender = worker->contender();
      if (contender.peer && contender.problem == turn.job.problem && !is_dropped(turn.job, contender))
        worker->start_early();
    }
    std::vector<AdmittedWorker> accepted;
    for (Worker* worker : workers) {
      const Row* kept = measured_row(file_.results(), turn.job, worker->contender());
      // Ranks take seconds to start, so they are not asked when the answer would change nothing.
      const bool costly = runs_apart(*worker) && !is_dropped(turn.job, worker->contender());
      if (costly && kept == nullptr && turn.task && skip_over_budget(turn, {worker, 0})) continue;
      const Reply reply =
          costly && kept != nullptr ? Reply() : admit(*worker, turn.job, options_.threads, turn.free_bytes);
      if (kept != nullptr) {
        budget_.learn(turn.job, {worker, reply.work}, *kept);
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
    const Reply probe = probe_for(turn, worker, probe_rows);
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
    const Shifting shifting = shifting_for(turn, worker);
    return Measurement(std::move(row), worker, allowance_for(job, shifting), shifting, probe.reason,
                       !plain || budget_.predicted_seconds(job, admitted, turn.task->rounds()) < long_run_seconds);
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
  Budget budget_;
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

}  // namespace kmbench::bench
