// The old and the new results that a comparison's options name.
#pragma once

#include <vector>

#include "bench/compare/comparison.hpp"

namespace kmbench::bench {

struct Sides {
  std::vector<Results> before;
  std::vector<Results> after;
  Strings notices;
};

/// Of a pair, the old implementation's rows take the new one's name, so that rows match as they do between two runs.
Sides read_sides(const CompareOptions& options);

}  // namespace kmbench::bench
