// The end of a round on the host, with all the contract's options: from the clusters' exact sums to the new centres.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "library/kmeans/job.hpp"

namespace kmbench::engine {

/// Moves the farthest points to the empty clusters, in the totals alone: their labels, and the sums that a strategy
/// keeps, stay as the assignment left them. It makes a pass of its own, on all the ranks. Returns false if there was no
/// point to take, which makes this round the last.
bool relocate_points(const Job& job, const SumLayout& layout, std::span<const double> centres,
                     std::span<std::uint64_t> totals);

class Means {
 public:
  Means(const Job& job, const SumLayout& layout);

  /// Takes the totals of all the ranks, [cluster][SumLayout::stride], which must last until `end`.
  void begin(const std::uint64_t* totals, std::span<const double> centres);
  /// Whether a centre may move although its totals are as they were in the last round.
  [[nodiscard]] bool may_move_any() const { return relocated_ || relocated_before_; }
  /// Returns whether the centre moved, and sets `squares` to its squared move, once that is scaled. Threads may move
  /// different centres at once.
  bool move(std::size_t j, double* centre, double scale, double& squares);
  /// Decides whether the round of that number is the last.
  void end(int round) const {
    job_.note_moves(moves_, round);
    if (none_to_take_) job_.settled_after = round;
  }

  /// All three steps. Returns whether a centre moved.
  bool move_all(const std::uint64_t* totals, std::span<double> centres, int round);

 private:
  const Job& job_;
  const SumLayout& layout_;
  const std::uint64_t* totals_ = nullptr;
  std::vector<std::uint64_t> patched_;
  std::vector<double> moves_;  ///< squared; only with a tolerance
  bool relocated_ = false;
  bool relocated_before_ = false;
  bool none_to_take_ = false;
};

}  // namespace kmbench::engine
