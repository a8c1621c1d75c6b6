#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "impls/tuned/filter.hpp"

namespace kmbench::tuned::cpu {

/// One round's centres, in the forms that the assignment reads.
struct CentreTable {
  /// The filter scores this many centres at once.
  static constexpr std::size_t group = 4;

  std::size_t k;
  std::size_t d;
  /// [group][1 + d][centre in group]: the score's constant, then -2c. Padding centres score infinity.
  std::vector<float> scores;
  /// [column][centre], for settling a point against all centres in vectors.
  std::vector<double> columns;
  /// For each cluster, at least what its points' slack lost in the last move, in the filter's units.
  std::vector<float> drift;

  CentreTable(std::span<const double> centres, const FilterFrame& frame);

  /// Takes the centres' new places.
  void move_to(std::span<const double> centres, const FilterFrame& frame);
};

}  // namespace kmbench::tuned::cpu
