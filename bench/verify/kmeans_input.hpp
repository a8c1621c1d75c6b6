#pragma once

#include <vector>

#include "datasets/table.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::bench {

/// A KMeansJob that owns its arrays.
struct KMeansInput {
  data::Table points;
  std::vector<double> start;
  int max_iter = 300;
  bool integer_centroids = false;
  int threads = 1;

  [[nodiscard]] KMeansJob job() const { return {points, start, max_iter, integer_centroids, threads}; }
};

}  // namespace kmbench::bench
