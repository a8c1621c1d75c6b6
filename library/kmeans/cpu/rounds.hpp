// The rounds of the strategies that visit points: passes that keep integer sums up to date, and the means from them.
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
  SumLayout layout;
  std::span<const double> centres;
  /// For each cluster, at least how much nearer any other centre has come to its points in all rounds so far, in the
  /// filter's units.
  std::vector<float> drift;
  const double* weights = nullptr;  ///< the job's, if it has any
  bool first = true;                ///< the labels hold nothing yet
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
  /// [cluster][SumLayout::stride]: all that this thread has added to and taken from each cluster, modulo 2^64.
  std::vector<std::uint64_t> sums;
  /// Where the threads share their sums there are none of those, and the points that change cluster are listed here.
  Relabellings* changed = nullptr;
};

/// Never for the few columns of `cells`, which adds whole boxes of points.
constexpr bool shares_sums(std::size_t k, std::size_t d) { return d >= 16 && k * d >= 0x10000; }

/// Brings the labels and sums of one piece of the points up to date.
using AssignPiece = std::function<void(const Pass&, std::size_t piece, Workspace&)>;

/// Goes on from the centres and the round count in the answer.
void run_passes(const Job& job, const FilterFrame& frame, const Team& team, std::size_t pieces,
                const AssignPiece& assign, KMeansAnswer& answer);

}  // namespace kmbench::engine::cpu
