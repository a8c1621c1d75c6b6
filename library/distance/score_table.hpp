// The centres as the CPU's float32 scorers read them.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "library/distance/clamp.hpp"
#include "library/distance/filter.hpp"

namespace kmbench::engine::cpu {

struct ScoreTable {
  /// It is padded to a multiple of this, with centres that score infinity.
  static constexpr std::size_t centre_multiple = 4;

  std::size_t k;
  std::size_t d;
  FilterFrame frame;
  std::vector<float> scores;  ///< [centre][1 + kept column]: the score's constant, then -2c

  ScoreTable(std::span<const double> centres, std::size_t columns, FilterFrame of_points)
      : k(centres.size() / columns), d(columns), frame(std::move(of_points)), scores((k + centre_multiple) * (d + 1)) {
    for (std::size_t j = 0; j < k; ++j) pack(j, &centres[j * d]);
    for (std::size_t j = k; j < k + centre_multiple; ++j) scores[j * (frame.kept.size() + 1)] = INFINITY;
  }

  [[nodiscard]] const float* scorer(std::size_t j) const { return &scores[j * (frame.kept.size() + 1)]; }

  void pack(std::size_t j, const double* centre) {
    float* row = &scores[j * (frame.kept.size() + 1)];
    float* weight = row;
    double norm = 0;
    for (const std::size_t c : frame.kept) {
      const float coordinate = clamp::clamped(to_frame(centre[c], frame.scale, frame.offsets[c]));
      norm += static_cast<double>(coordinate) * coordinate;
      *++weight = -2 * coordinate;
    }
    row[0] = frame.bound.constant(norm);
  }
};

}  // namespace kmbench::engine::cpu
