// The reference's nearest neighbours of one query, which the judge also uses on a sample of a large job.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "impls/reference/rules.hpp"
#include "kmbench/nearest.hpp"

namespace kmbench::reference {

struct Found {
  double squared;  ///< or minus the inner product
  std::size_t index;

  auto operator<=>(const Found&) const = default;
};

/// A search with its rows as the contract compares them.
class Search : Immovable {
 public:
  /// The job's arrays must outlive it.
  explicit Search(const NearestJob& given);

  [[nodiscard]] const NearestJob& job() const { return job_; }

  [[nodiscard]] std::vector<double> query(std::size_t row) const;
  [[nodiscard]] double squared_to(const std::vector<double>& query, std::size_t point) const;
  /// The distance that an answer gives.
  [[nodiscard]] double reported(double squared) const {
    if (job_.metric == Metric::inner_product) return -squared;
    if (job_.metric == Metric::sqeuclidean) return squared;
    return job_.metric == Metric::cosine ? std::min(squared / 2, 2.0) : std::sqrt(squared);
  }
  /// Whether a point can be a query's neighbour.
  [[nodiscard]] bool allows(std::size_t row, std::size_t point) const {
    return (job_.has_queries() || point != row) && (job_.mask.empty() || job_.mask[point] != 0);
  }

  /// A query's `count` nearest, in order, or all if there are fewer.
  [[nodiscard]] std::vector<Found> nearest(std::size_t row, std::size_t count) const;

 private:
  UnitRows points_;
  UnitRows queries_;
  NearestJob job_;
};

}  // namespace kmbench::reference
