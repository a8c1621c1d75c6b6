// How one row spends its budget: how many runs make a sample, and how many samples each visit to the worker takes.
#pragma once

#include <cstddef>

#include "bench/plan/plan.hpp"
#include "bench/worker/protocol.hpp"

namespace kmbench::bench {

class Sampler {
 public:
  explicit Sampler(const Allowance& allowance) : allowance_(allowance) {}

  /// For the next visit; 0 when the row is done.
  [[nodiscard]] std::size_t next_runs() const;
  [[nodiscard]] bool is_new() const { return run_seconds_ == 0; }

  /// Whether to take six samples, whatever they cost.
  void need_interval(bool needed) { needs_interval_ = needed; }

  /// Takes a visit's timings and counters.
  void add(const Reply& reply, double wall_seconds);

  [[nodiscard]] const Timings& samples() const { return samples_; }
  [[nodiscard]] const Timings& counters() const { return counters_; }
  [[nodiscard]] std::size_t runs_per_sample() const { return batch_; }

 private:
  [[nodiscard]] std::size_t count() const { return samples_.empty() ? 0 : samples_.at("total").size(); }
  [[nodiscard]] std::size_t batch_for(double run_seconds) const;
  [[nodiscard]] double samples_wanted() const;
  void add_medians(const Timings& runs, Timings& samples) const;

  Allowance allowance_;
  bool needs_interval_ = false;
  Timings samples_;
  Timings counters_;
  std::size_t batch_ = 1;
  std::size_t rehearsals_ = 0;  ///< runs at the start of each visit that do not count
  double run_seconds_ = 0;      ///< 0 before the first visit
  double overhead_ = 0;         ///< of the last visit: reading the job, rehearsing, writing the answer
  double timed_ = 0;
  double wall_ = 0;
};

}  // namespace kmbench::bench
