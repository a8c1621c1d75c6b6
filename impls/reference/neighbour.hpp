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
  double squared;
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
    return job_.metric == Metric::cosine ? std::min(squared / 2, 2.0) : std::sqrt(squared);
  }

  /// A query's `count` nearest, in order, or all if there are fewer.
  [[nodiscard]] std::vector<Found> nearest(std::size_t row, std::size_t count) const;

 private:
  UnitRows points_;
  UnitRows queries_;
  NearestJob job_;
};

}  // namespace kmbench::reference
