#pragma once

#include "bench/record/results.hpp"
#include "bench/run/sampler.hpp"
#include "bench/run/task.hpp"

namespace kmbench::bench {

/// One row while it is being measured.
class Measurement {
 public:
  /// `probe_fault` is empty if the worker passed the probe.
  Measurement(Row row, Worker& worker, const Allowance& allowance, std::string probe_fault, bool warms_up)
      : row_(std::move(row)),
        worker_(&worker),
        sampler_(allowance),
        probe_fault_(std::move(probe_fault)),
        warms_up_(warms_up) {}

  /// One visit to the worker, with its answer judged. `gpu_workers` is how many of this run's are on the card.
  void visit(Task& task, std::size_t gpu_workers);

  [[nodiscard]] bool done() const { return row_.status != Status::ok || sampler_.next_runs() == 0; }
  [[nodiscard]] bool short_of_gpu_memory() const { return short_of_gpu_memory_; }
  /// Once it is done.
  [[nodiscard]] Row row() const;

 private:
  Row row_;
  Worker* worker_;
  Sampler sampler_;
  std::string probe_fault_;
  bool warms_up_;
  bool short_of_gpu_memory_ = false;
  Contention contention_;
};

}  // namespace kmbench::bench
