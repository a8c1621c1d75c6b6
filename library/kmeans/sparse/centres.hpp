// Dense centres, as sparse rows are compared with them. No comparison reads all the columns.
#pragma once

#include "library/core/sparse_points.hpp"

namespace kmbench::engine::sparse {

/// A sum that keeps its rounding error, so that two such sums can cancel.
struct FineSum {
  double high = 0;
  double low = 0;

  void add(double value) {
    const double sum = high + value;
    const double taken = sum - high;
    low += (high - (sum - taken)) + (value - taken);
    high = sum;
  }
};

/// It borrows the centres.
class Centres {
 public:
  Centres(std::span<const double> values, std::size_t d, int threads);

  [[nodiscard]] std::size_t size() const { return squares_.size(); }
  [[nodiscard]] double squares(std::size_t j) const { return squares_[j].high; }
  /// Those of its values that are not 0.
  [[nodiscard]] std::span<const std::uint32_t> columns(std::size_t j) const { return columns_[j]; }
  [[nodiscard]] const double* values(std::size_t j) const { return &values_[j * d_]; }

  /// After centre j has moved.
  void follow(std::size_t j);

  /// Squared, and right to rounding. It takes a step for each of the row's values.
  [[nodiscard]] double distance(const SparseRow& row, std::size_t j) const;
  /// The contract's own bits, for which it also takes a step for each of the centre's.
  [[nodiscard]] double exact_distance(const SparseRow& row, std::size_t j) const;

  /// Calls body(row's value, centre's value) in column order, wherever either is not 0.
  template <class Body>
  void for_each_pair(const SparseRow& row, std::size_t j, const Body& body) const {
    const double* centre = values(j);
    std::size_t at = 0;
    for (const std::uint32_t column : columns_[j]) {
      for (; at < row.columns.size() && row.columns[at] < column; ++at) body(row.values[at], 0.0);
      const bool is_shared = at < row.columns.size() && row.columns[at] == column;
      body(is_shared ? row.values[at++] : 0.0, centre[column]);
    }
    for (; at < row.columns.size(); ++at) body(row.values[at], 0.0);
  }

 private:
  std::span<const double> values_;
  std::size_t d_;
  std::vector<std::vector<std::uint32_t>> columns_;
  std::vector<FineSum> squares_;
};

/// The centres, and a transposed copy in which one column of them all lies together.
class Scorer {
 public:
  Scorer(std::span<const double> values, std::size_t d, int threads);

  /// After the centres whose squared moves say so have moved.
  void follow(std::span<const double> moves);

  /// By the contract.
  void label(const SparseRows& rows, const Labels& labels) const;
  /// Writes each row's distance from each centre, in float32 or float64.
  void transform(const SparseRows& rows, void* distances, Element type) const;

 private:
  void write(std::size_t j, bool clears);
  /// Calls body(i, products with the centres, squared length) for each row, in parallel.
  template <class Body>
  void for_each_row(const SparseRows& rows, const Body& body) const;

  Centres centres_;
  std::size_t d_;
  int threads_;
  std::size_t pitch_;
  Scratch<double> table_;  ///< [column][centre]
};

}  // namespace kmbench::engine::sparse
