// The rounds of the strategies that visit points: passes that keep integer sums up to date, and the means from them.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "impls/tuned/filter.hpp"
#include "impls/tuned/ranks.hpp"
#include "library/core/slices.hpp"

namespace kmbench::tuned::cpu {

/// What all threads share in one pass over the points.
struct Pass {
  /// The score table is padded to a multiple of this, with centres that score infinity.
  static constexpr std::size_t centre_multiple = 4;

  std::size_t k;
  std::size_t d;
  SumLayout layout;
  FilterFrame frame;
  std::span<const double> centres;
  std::vector<float> scores;  ///< [centre][1 + kept column]: the score's constant, then -2c
  /// For each cluster, at least what its points' slack has lost in all rounds so far, in the filter's units.
  std::vector<float> wear;
  bool first = true;    ///< the labels hold nothing yet
  bool summing = true;  ///< false for the assignment after the last round

  [[nodiscard]] const float* scorer(std::size_t j) const { return &scores[j * (frame.kept.size() + 1)]; }

  /// The contract's own assignment of one point, whose values lie `step` apart, among some centres in rising order.
  template <class T>
  std::uint32_t settle(const T* point, std::size_t step, std::span<const std::uint32_t> rivals) const {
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
};

/// Brings the labels and sums of one piece of the points up to date.
using AssignPiece = std::function<void(const Pass&, std::size_t piece, Workspace&)>;

/// Goes on from the centres and the round count in the answer.
void run_passes(const Shard& job, std::span<const ColumnRange> columns, const FilterFrame& frame, const Team& team,
                std::size_t pieces, const AssignPiece& assign, KMeansAnswer& answer);

}  // namespace kmbench::tuned::cpu
