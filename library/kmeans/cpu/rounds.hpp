// What the strategies with a float32 filter share: a pass over pieces of the points, which keeps the sums up to date.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "library/core/slices.hpp"
#include "library/distance/score_table.hpp"
#include "library/kmeans/cpu/shared_sums.hpp"

namespace kmbench::engine::cpu {

/// What all threads share in one pass over the points.
struct Pass : ScoreTable {
  const SumLayout& layout;  ///< of no columns, in a job of no rounds
  std::span<const double> centres;
  /// For each cluster, at least how much nearer any other centre has come to its points in all rounds so far, in the
  /// filter's units.
  std::vector<float> drift;
  const double* weights = nullptr;  ///< the job's, if it has any
  bool first = true;                ///< the labels hold nothing yet
  bool drifted_far = false;         ///< the drift starts afresh, so no point may be skipped
  bool summing = true;              ///< false for the assignment after the last round

  /// The contract's own assignment of one point, whose values lie `step` apart, among some centres in rising order.
  template <class T>
  std::uint32_t recheck(const T* point, std::size_t step, std::span<const std::uint32_t> rivals) const {
    double least = HUGE_VAL;
    std::uint32_t nearest = 0;
    for (const std::uint32_t j : rivals) {
      double distance = 0;
      for (std::size_t c = 0; c < d; ++c) {
        const double difference = point[c * step] - centres[j * d + c];
        distance += difference * difference;
      }
      if (distance < least) {
        least = distance;
        nearest = j;
      }
    }
    return nearest;
  }
};

/// One thread's memory.
struct Workspace {
  std::size_t thread = 0;
  /// [cluster][SumLayout::stride]: what this thread adds to and takes from each cluster, modulo 2^64. The first
  /// thread's are the driver's own.
  std::uint64_t* sums = nullptr;
  /// Where the threads share their sums there are none of those, and the points that change cluster are listed here.
  Relabellings* changed = nullptr;
};

/// Never for the few columns of `cells`, which adds whole boxes of points.
constexpr bool shares_sums(std::size_t k, std::size_t d) { return d >= 16 && k * d >= 0x10000; }

class PassAssigner : public Assigner {
 public:
  void assign(const Step& step) final;
  [[nodiscard]] Traits traits() const final { return {.marks_touched = shared_.has_value()}; }

 protected:
  PassAssigner(const Job& job, FilterFrame frame);

  [[nodiscard]] const Job& job() const { return job_; }

  struct Pieces {
    Team team{1};
    std::size_t count = 0;
  };

 private:
  /// Takes the job's points.
  virtual Pieces begin(const Pass& pass) = 0;
  /// Brings the labels and sums of one piece up to date.
  virtual void assign_piece(const Pass& pass, std::size_t piece, Workspace& workspace) = 0;

  void follow_centres();
  void add_up();

  const Job& job_;
  Pass pass_;
  Pieces pieces_;
  std::optional<SharedSums> shared_;
  std::vector<Relabellings> changed_;
  std::vector<std::vector<std::uint64_t>> helpers_sums_;
  std::vector<Workspace> workspaces_;
};

}  // namespace kmbench::engine::cpu
