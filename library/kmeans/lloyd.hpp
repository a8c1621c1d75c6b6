// One run of Lloyd's algorithm, from one start.
#pragma once

#include <memory>
#include <string>

#include "library/core/prepared.hpp"
#include "library/kmeans/job.hpp"

namespace kmbench::engine {

/// Its user holds the context's Lock, at its making and its end too. It checks none of its input.
class Lloyd : Immovable {
 public:
  virtual ~Lloyd() = default;

  /// Makes all the rounds, and returns when the backend is idle. Throws Declined and Cancelled.
  void solve(Prepared& data);
  /// Brings the answer to the caller's memory.
  virtual void fetch() {}
  /// Of that answer.
  [[nodiscard]] virtual double inertia() const = 0;
  [[nodiscard]] const std::string& strategy() const { return strategy_; }

 protected:
  explicit Lloyd(Job job) : job_(std::move(job)) {}
  [[nodiscard]] const Job& job() const { return job_; }

 private:
  /// An answer in the backend's memory, whose centres are the start.
  virtual KMeansAnswer& working_answer() = 0;

  Job job_;
  std::string strategy_;
};

/// Allocates, and queues the start's copy. Of the job's points it takes only the shape. `answer` is in host memory.
std::unique_ptr<Lloyd> make_lloyd(const Job& job, KMeansAnswer& answer);

namespace gpu {
std::unique_ptr<Lloyd> make_device_lloyd(const Job& job, KMeansAnswer& answer);
}

}  // namespace kmbench::engine
