// One run of Lloyd's algorithm, from one start.
#pragma once

#include <memory>
#include <string>

#include "library/kmeans/job.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine {

/// The caller must hold the context's lock while it constructs, uses or destroys this. It checks none of its input.
class Lloyd : Immovable {
 public:
  /// This class works in the caller's own answer, which is in host memory.
  Lloyd(Job job, KMeansAnswer& answer, bool in_chunks = false)
      : job_(std::move(job)), answer_(answer), in_chunks_(in_chunks) {}
  virtual ~Lloyd() = default;

  /// Makes all the rounds, and returns when the backend is idle. Throws Declined and Cancelled.
  void solve();
  /// Brings the answer to the caller's memory.
  void fetch() {
    if (!in_chunks_) download(answer_);
  }
  [[nodiscard]] const std::string& strategy() const { return strategy_; }

 protected:
  [[nodiscard]] const Job& job() const { return job_; }

 private:
  /// An answer whose centres are that start, in the memory that `run` works in.
  virtual KMeansAnswer& working_answer(std::span<const double> start);
  /// Returns the strategy's name. The job has no points yet, and its weights are the host's.
  virtual std::string run(Job& job, KMeansAnswer& answer);
  virtual void download(KMeansAnswer& /*answer*/) {}

  Job job_;
  KMeansAnswer& answer_;
  bool in_chunks_;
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
