// The nearest-neighbour contract: for each point, the nearest point with another index.
//
// Points are compared by squared distance: the float64 sum, in column order, of squared differences, with no fused
// multiply-add. A tie goes to the lowest index. The distance reported is the square root. A duplicate is a neighbour at
// distance 0.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kmbench/points.hpp"

namespace kmbench {

struct NearestJob {
  Points points;
  int threads = 1;
};

/// Where an implementation writes, one entry for each point. The caller owns the memory.
struct NearestAnswer {
  std::span<std::uint32_t> neighbours;
  std::span<double> distances;
};

/// A NearestAnswer with memory of its own.
class NearestResult : public NearestAnswer {
 public:
  explicit NearestResult(const NearestJob& job) : neighbour_memory_(job.points.n), distance_memory_(job.points.n) {
    neighbours = neighbour_memory_;
    distances = distance_memory_;
  }
  // A move keeps the vectors' memory, and so the views; a copy would not.
  NearestResult(NearestResult&&) = default;
  NearestResult& operator=(NearestResult&&) = default;
  NearestResult(const NearestResult&) = delete;
  NearestResult& operator=(const NearestResult&) = delete;
  ~NearestResult() = default;

 private:
  std::vector<std::uint32_t> neighbour_memory_;
  std::vector<double> distance_memory_;
};

/// Throws InputError unless the job is within the contract. Implementations assume that it is.
KMBENCH_API void validate(const NearestJob& job);

}  // namespace kmbench
