// One run of Lloyd's algorithm, from one start.
#pragma once

#include <memory>
#include <string>

#include "library/kmeans/job.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine {

/// Its user holds the context's Lock, at its making and its end too. It checks none of its input.
class Lloyd : Immovable {
 public:
  virtual ~Lloyd() = default;

  /// Makes all the rounds, and returns when the backend is idle. Throws Declined and Cancelled.
  void solve();
  /// Brings the answer to the caller's memory.
  virtual void fetch() {}
  [[nodiscard]] const std::string& strategy() const { return strategy_; }

 protected:
  explicit Lloyd(Job job) : job_(std::move(job)) {}
  [[nodiscard]] const Job& job() const { return job_; }

 private:
  /// An answer whose centres are that start, in the memory that `run` works in.
  virtual KMeansAnswer& working_answer(std::span<const double> start) = 0;
  /// Returns the strategy's name. The job has no points yet, and its weights are the host's.
  virtual std::string run(Job& job, KMeansAnswer& answer) = 0;

  Job job_;
  std::string strategy_;
};

/// Allocates, and queues the start's copy. The job's points and weights are those of `rows`, and `answer` is in host
/// memory. If a strategy has no room for all the rows at once, each round goes through them in pieces.
std::unique_ptr<Lloyd> make_lloyd(const KMeansJob& job, JobRows& rows, KMeansAnswer& answer,
                                  std::optional<int> restart = {});

namespace gpu {
std::unique_ptr<Lloyd> make_device_lloyd(const Job& job, KMeansAnswer& answer);
}

}  // namespace kmbench::engine
