#include "bench/worker/timing.hpp"

#include <benchmark/benchmark.h>

#include <chrono>
#include <exception>
#include <stdexcept>

#include "bench/worker/landmarks.hpp"

namespace kmbench::bench {
namespace {

using Clock = std::chrono::steady_clock;

/// Keeps each repetition's counters, and prints nothing. It reads only fields that 1.7 and later versions share.
class Collector final : public benchmark::BenchmarkReporter {
 public:
  explicit Collector(Timings& timings) : timings_(timings) {}

  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      for (const auto& [phase, counter] : run.counters) timings_[phase].push_back(counter.value);
    }
  }

 private:
  Timings& timings_;
};

std::map<std::string, double> run_once(const Trial& trial, std::size_t run, Fields& details) {
  trial.before(run);
  kmbench_timed_work_begins();
  const auto start = Clock::now();
  std::unique_ptr<Solver> solver = trial.make();
  solver->load();
  const auto loaded = Clock::now();
  if (trial.after_load) trial.after_load();
  const auto resumed = trial.after_load ? Clock::now() : loaded;
  solver->solve();
  const auto solved = Clock::now();
  solver->fetch();
  std::map<std::string, double> seconds = solver->extra_seconds();
  const std::map<std::string, double> counts = solver->details();
  const std::string strategy = solver->strategy_used();
  solver.reset();
  const auto fetched = Clock::now();
  kmbench_timed_work_ends();
  trial.after(run);
  details.assign(counts.begin(), counts.end());
  if (!strategy.empty()) details.emplace_back("strategy", strategy);

  using Seconds = std::chrono::duration<double>;
  seconds["load"] = Seconds(loaded - start).count();
  seconds["solve"] = Seconds(std::max(solved - resumed, Clock::duration(1))).count();
  seconds["fetch"] = Seconds(fetched - solved).count();
  seconds["total"] = Seconds(fetched - resumed + (loaded - start)).count();
  return seconds;
}

}  // namespace

Reply time_runs(const Trial& trial, std::size_t runs) {
  Reply reply;
  // Google Benchmark aborts if only some repetitions report an error, so it is never told of one.
  std::exception_ptr failure;
  std::size_t run = 0;
  const auto repetition = [&](benchmark::State& state) {
    while (state.KeepRunning()) {
      try {
        if (failure) continue;
        const std::map<std::string, double> seconds = run_once(trial, run++, reply.details);
        state.SetIterationTime(seconds.at("total"));
        for (const auto& [phase, time] : seconds) state.counters[phase] = time;
      } catch (...) {
        failure = std::current_exception();
      }
    }
  };
  benchmark::RegisterBenchmark("job", repetition)
      ->UseManualTime()
      ->Iterations(1)
      ->Repetitions(static_cast<int>(runs))
      ->ReportAggregatesOnly(false);
  Collector collector(reply.seconds);
  benchmark::RunSpecifiedBenchmarks(&collector, "job");
  benchmark::ClearRegisteredBenchmarks();
  if (failure) std::rethrow_exception(failure);
  if (reply.seconds["total"].size() != runs)
    throw std::runtime_error("Google Benchmark ran nothing; unset BENCHMARK_* variables");
  return reply;
}

}  // namespace kmbench::bench
