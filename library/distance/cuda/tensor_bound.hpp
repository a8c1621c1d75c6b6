// The error bound of tensor_scorer.cuh, and the jobs for which it is tight enough.
//
// The bound of filter.hpp changes in the dot product alone. Splitting both factors and leaving out low by low costs
// 12 u N. A tensor core aligns its terms to the largest and truncates them, losing under 2 u of that from each (Fasi,
// Higham, Mikaitis and Pranesh, 2021): (2.2 d + 2) u N, with the small products summed apart. Adding the two sums and
// the constant costs 3 u N. With the rest as before that is under (3.2 d + 28) u N, so gamma = (5 d + 48) u spares as
// much. Below float16's normal range a half is off by up to e = 2^-25 / shrink, and the score by
// e sqrt(5 d N) <= u N + 1.25 d e^2 / u; twice the last term is added to `tiny`.
#pragma once

#include <bit>

#include "library/distance/cuda/score_table.hpp"

namespace kmbench::engine::gpu {

/// Sets `steps`, `shrink` and `bound`, unless float16 does not suit the job. Returns whether it does.
inline bool scale_for_tensor_cores(ScoreTable& table, std::span<const double> start, const FilterFrame& frame,
                                   std::span<const ColumnRange> columns, bool truncates) {
  constexpr unsigned most_steps = 8;
  const std::size_t d = table.points.d;
  if (table.width > 16 * most_steps || std::isinf(frame.bound.tiny)) return false;

  const auto framed = [&](double value, std::size_t c) { return std::abs(value * frame.scale - frame.offsets[c]); };
  std::vector<double> centres(table.k);
  double reach = 0x1p-20;
  for (const std::size_t c : frame.kept)
    reach = std::max({reach, framed(columns[c].min, c), framed(columns[c].max, c)});
  for (std::size_t j = 0; j < centres.size(); ++j) {
    double farthest = 0;
    for (const std::size_t c : frame.kept) farthest = std::max(farthest, framed(start[j * d + c], c));
    centres[j] = farthest;
  }
  std::ranges::sort(centres);
  // A mean can fall outside its points' range, by its rounding or its truncation.
  reach = std::max(reach, centres.back()) + 0x1p-10 + (truncates ? frame.scale : 0);
  // Beside a far outlier float16 could tell none of the other points apart.
  if (centres.size() > 2 && centres[centres.size() / 2] < 0x1p-16 * reach) return false;

  table.steps = std::bit_ceil((table.width + 15) / 16);
  table.shrink = std::ldexp(1.0F, 13 - std::ilogb(reach));
  const float half_error = 0x1p-25F / table.shrink;
  table.bound = {static_cast<float>(5 * table.width + 48) * 0x1p-24F,
                 frame.bound.tiny + 3 * static_cast<float>(d) * half_error * half_error * 0x1p24F};
  return true;
}

}  // namespace kmbench::engine::gpu
