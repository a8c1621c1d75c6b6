// Adding the clusters' sums across ranks, round after round.
#pragma once

#include "library/core/shards.hpp"
#include "library/kmeans/job.hpp"

namespace kmbench::engine {

/// The ranks send only what has changed since the last round, of the clusters that changed on any of them.
class SumExchange : Immovable {
 public:
  /// `sent` and `totals` are in the backend's memory, as large as the job's sums, and zero.
  SumExchange(const Job& job, Shards& ranks, std::uint64_t* sent, std::uint64_t* totals)
      : job_(job), ranks_(ranks), sent_(sent), totals_(totals) {}

  /// Brings the totals up to date with all the ranks' sums.
  void add();

 private:
  [[nodiscard]] std::vector<std::uint32_t> changed_clusters() const;

  const Job& job_;
  Shards& ranks_;
  std::uint64_t* sent_;  ///< this rank's sums, as the totals have them
  std::uint64_t* totals_;
};

/// Adds words in the backend's memory across the ranks.
void add_across(Shards& ranks, RowKernels& kernels, std::uint64_t* words, std::size_t count);

/// Some clusters' sums, and their changes side by side. Each step is for one word of the changes.
struct Changes {
  const std::uint64_t* sums = nullptr;
  std::uint64_t* sent = nullptr;
  std::uint64_t* totals = nullptr;
  std::size_t stride = 0;
  const std::uint32_t* clusters = nullptr;
  std::uint64_t* changes = nullptr;

  enum class Step : std::uint8_t {
    mark,  ///< `changes` gets a 32-bit mark for each cluster. This step is for one word of the sums.
    take,
    apply,
  };

  KMBENCH_HOST_DEVICE void make(Step step, std::size_t at) const {
    if (step == Step::mark) {
      const std::uint32_t mark = 1;
      if (sums[at] != sent[at])
        memcpy(reinterpret_cast<char*>(changes) + at / stride * sizeof mark, &mark, sizeof mark);
      return;
    }
    const std::size_t own = clusters[at / stride] * stride + at % stride;
    if (step == Step::apply) {
      totals[own] += changes[at];
    } else {
      changes[at] = sums[own] - sent[own];
      sent[own] = sums[own];
    }
  }
};

namespace gpu {
void queue_step(ContextState& context, const Changes& changes, Changes::Step step, std::size_t count);
}

}  // namespace kmbench::engine
