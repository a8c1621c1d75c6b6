#pragma once

#include "bench/record/results.hpp"
#include "bench/run/sampler.hpp"
#include "bench/run/task.hpp"

namespace kmbench::bench {

/// One row while it is being measured.
class Measurement {
 public:
  /// `probe_fault` is empty if the worker passed the probe.
  Measurement(Row row, Worker& worker, const Allowance& allowance, Shifting shifting, std::string probe_fault,
              bool warms_up)
      : row_(std::move(row)),
        worker_(&worker),
        sampler_(allowance),
        shifting_(shifting),
        probe_fault_(std::move(probe_fault)),
        warms_up_(warms_up) {}

  /// One visit to the worker, with its answer judged. `gpu_workers` is how many of this run's are on the card.
  void visit(Task& task, std::size_t gpu_workers);

  void need_interval(bool needed) { sampler_.need_interval(needed); }

  /// For a fault that was found outside the visits.
  void fail(const std::string& reason);

  [[nodiscard]] bool is_ok() const { return row_.status == Status::ok; }
  /// Whether every answer had the bits of the reference's own run.
  [[nodiscard]] bool equals_reference() const {
    return row_.judgement && row_.judgement->verdict == Verdict::exact && row_.judgement->sampled == 0;
  }
  [[nodiscard]] bool done() const { return !is_ok() || sampler_.next_runs() == 0; }
  [[nodiscard]] bool short_of_gpu_memory() const { return short_of_gpu_memory_; }
  /// With the samples so far.
  [[nodiscard]] Row row() const;

 private:
  Row row_;
  Worker* worker_;
  Sampler sampler_;
  Shifting shifting_;
  std::size_t visits_ = 0;
  std::string probe_fault_;
  bool warms_up_;
  bool short_of_gpu_memory_ = false;
  Contention contention_;
  ThrottledTime throttled_;
  double timed_ = 0;
  std::vector<std::pair<Judgement, int>> approximate_;  ///< each such answer, with its rounds
};

}  // namespace kmbench::bench
