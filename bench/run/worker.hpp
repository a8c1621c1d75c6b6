// The supervisor's side of the protocol.
#pragma once

#include <memory>
#include <optional>

#include "bench/plan/contender.hpp"
#include "bench/run/contention.hpp"
#include "bench/run/process.hpp"
#include "bench/worker/protocol.hpp"

namespace kmbench::bench {

/// One implementation's process. It starts when first asked something, and again after any failure.
class Worker {
 public:
  Worker(Contender contender, const Janitor& janitor, int threads, double timeout)
      : contender_(std::move(contender)), janitor_(&janitor), threads_(threads), timeout_(timeout) {}

  /// Lets it get ready while others do. A failure is left for `ask` to report.
  void start_early();

  /// Ends the process, which frees its share of the GPU.
  void stop();

  /// Never throws for the worker's sake: a crash, a hang or nonsense comes back as a failed reply. One that
  /// finds too little GPU memory is stopped, and its reply is a skip.
  Reply ask(const Request& request);

  /// Asked once, unless it fails.
  const Reply& description();

  /// Whether it can run here and will take the job. One that has not said that it supports an option, or a 16-bit
  /// floating-point type, is not asked.
  Reply offer(Request request);

  [[nodiscard]] CoreUse core_use() const { return process_ ? bench::core_use(process_->members()) : CoreUse(); }
  [[nodiscard]] const Contender& contender() const { return contender_; }
  [[nodiscard]] bool on_gpu() const { return process_ && description_ && description_->hardware == Hardware::gpu; }

 private:
  void start();
  Reply exchange(const Request& request);

  Contender contender_;
  const Janitor* janitor_;
  int threads_;
  double timeout_;
  std::unique_ptr<Process> process_;
  std::optional<Reply> description_;
};

}  // namespace kmbench::bench
