// The textbook loop that `serial-onepass` and `threads` share: assign a point, and add it to its cluster.
#pragma once

#include <cstddef>
#include <vector>

#include "kmbench/kmeans.hpp"

namespace kmbench::polotsk {

struct ClusterSums {
  std::vector<double> sums;  ///< laid out like the centres
  std::vector<std::size_t> counts;
};

/// Labels the points in [first, last) by the answer's centres, and returns their sums.
ClusterSums assign_and_sum(const KMeansJob& job, const KMeansAnswer& answer, std::size_t first, std::size_t last);

}  // namespace kmbench::polotsk
