#include "impls/tuned/cpu/centre_table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kmbench::tuned::cpu {

CentreTable::CentreTable(std::span<const double> centres, const FilterFrame& frame)
    : k(centres.size() / frame.offsets.size()),
      d(frame.offsets.size()),
      scores((k + group - 1) / group * group * (d + 1)),
      columns(centres.size()),
      drift(k) {
  for (std::size_t j = k; j % group != 0; ++j) {
    scores[j / group * group * (d + 1) + j % group] = std::numeric_limits<float>::infinity();
  }
  move_to(centres, frame);
}

void CentreTable::move_to(std::span<const double> centres, const FilterFrame& frame) {
  std::vector<double> moves(k);
  for (std::size_t j = 0; j < k; ++j) {
    float* score = &scores[j / group * group * (d + 1) + j % group];
    double norm = 0;
    double move = 0;
    for (std::size_t c = 0; c < d; ++c) {
      const double value = centres[j * d + c];
      const double step = (value - columns[c * k + j]) * frame.scale;
      move += step * step;
      columns[c * k + j] = value;
      const float coordinate = to_frame(value, frame.scale, frame.offsets[c]);
      norm += static_cast<double>(coordinate) * coordinate;
      score[(c + 1) * group] = -2 * coordinate;
    }
    score[0] = static_cast<float>((1.0 - frame.bound.gamma) * norm);
    moves[j] = std::sqrt(move);
  }

  // A point's own centre may have moved straight away from it, and the farthest-moving other centre straight at it.
  const auto farthest = static_cast<std::size_t>(std::ranges::max_element(moves) - moves.begin());
  double runner_up = 0;
  for (std::size_t j = 0; j < k; ++j) runner_up = j == farthest ? runner_up : std::max(runner_up, moves[j]);
  for (std::size_t j = 0; j < k; ++j) {
    const double loss = moves[j] + (j == farthest ? runner_up : moves[farthest]);
    drift[j] = static_cast<float>(loss * (1 + 0x1p-20) + 0x1p-120);
  }
}

}  // namespace kmbench::tuned::cpu
