#pragma once

#include <vector>

#include "datasets/table.hpp"
#include "impls/options.hpp"

namespace kmbench::bench {

/// A KMeansJob that owns its arrays.
struct KMeansInput {
  data::Table points;
  std::vector<double> start;
  KMeansOptions options;
  int threads = 1;
  std::vector<double> weights;
  data::Table held_out;  ///< rows for the judge alone, which no worker is given

  /// As the reference takes it: no answer depends on the strategy.
  [[nodiscard]] KMeansJob job() const {
    KMeansJob made = job_of(points, start, options, threads, weights);
    made.strategy = {};
    return made;
  }
};

}  // namespace kmbench::bench
