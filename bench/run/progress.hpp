#pragma once

#include <string_view>

#include "bench/plan/plan.hpp"
#include "bench/run/process.hpp"

namespace kmbench::bench {

/// Says on standard error where a run is, and how long it has left: one changing line on a terminal, and a line for
/// each case elsewhere.
class Progress {
 public:
  Progress(const std::vector<Plan>& plans, const RunOptions& options);

  void begin(const Plan& plan, const Case& job);
  void step(std::string_view doing) const;
  /// `measured` is false for a case that needed no work, which says nothing of the pace.
  void end(bool measured);
  /// Before anything else is printed.
  void clear() const;

 private:
  [[nodiscard]] double weight_of(const Plan& plan, const Case& job) const;
  [[nodiscard]] std::string line() const;

  const RunOptions& options_;
  bool terminal_;
  Clock::time_point start_ = Clock::now();
  std::size_t cases_ = 0;
  std::size_t begun_ = 0;
  double done_ = 0;  ///< this and the next two are guesses in seconds, which the pace so far corrects
  double left_ = 0;
  double current_ = 0;
  const Plan* plan_ = nullptr;
  Fields common_;  ///< to its cases
  std::string place_;
};

}  // namespace kmbench::bench
