// The nearest-neighbour contract: for each query, the k nearest points, in order of distance and then of index. With no
// queries each point is one, and is not its own neighbour. A duplicate is a neighbour at distance 0.
//
// Points are compared by squared distance: the float64 sum, in column order, of squared differences, with no fused
// multiply-add. The distance reported is the square root.
//
// For the cosine metric the points and the queries are first scaled to unit length, as kmbench/kmeans.hpp has it. The
// distance reported is then half the squared distance, which is 1 - cos, or 2 if rounding has made that more.
// For `sqeuclidean` it is the squared distance.
//
// For `inner_product` the points come in order of falling product with the query, and then of index. The product is the
// float64 sum, in column order, with no fused multiply-add, and it is reported in place of a distance.
//
// With a mask, only the points whose entry is not 0 can be neighbours. With no queries, the others are still queries.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kmbench/kmeans.hpp"
#include "kmbench/points.hpp"

namespace kmbench {

struct NearestJob {
  Points points;
  int threads = 1;
  std::size_t k = 1;
  Points queries{};  ///< of any element type; with no rows, the points are the queries
  Metric metric = Metric::euclidean;
  std::string_view strategy{};           ///< forces one of the implementation's strategies; no answer depends on it
  std::span<const std::uint8_t> mask{};  ///< one entry for each point, or none

  [[nodiscard]] bool has_queries() const { return queries.n > 0; }
  /// The queries, or else the points.
  [[nodiscard]] const Points& asked() const { return has_queries() ? queries : points; }
};

/// Where an implementation writes, k entries for each query. The caller owns the memory.
struct NearestAnswer {
  std::span<std::uint32_t> neighbours;
  std::span<double> distances;
};

/// A NearestAnswer with memory of its own.
class NearestResult : public NearestAnswer {
 public:
  explicit NearestResult(const NearestJob& job)
      : neighbour_memory_(job.asked().n * job.k), distance_memory_(job.asked().n * job.k) {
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

/// Each query's neighbours within a radius, nearest first.
struct RadiusResult {
  std::vector<std::size_t> starts;  ///< of each query's neighbours, and then their number
  std::vector<std::uint32_t> neighbours;
  std::vector<double> distances;
};

/// The most that one search within a radius returns, for all its queries together.
inline constexpr std::size_t most_radius_neighbours = 250'000'000;

}  // namespace kmbench
