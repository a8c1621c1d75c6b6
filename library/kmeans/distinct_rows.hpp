#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include "library/core/immovable.hpp"

namespace kmbench::engine {

/// Rows that differ from each other, in the order in which they came.
class DistinctRows : Immovable {
 public:
  DistinctRows(std::size_t d, std::size_t expected) : d_(d), order_(Before{this}) { values_.reserve(expected * d); }

  /// Returns whether the row was new.
  template <class T>
  bool add(const T* row) {
    values_.insert(values_.end(), row, row + d_);
    if (order_.insert(size()).second) return true;
    values_.resize(size() * d_);
    return false;
  }

  [[nodiscard]] std::size_t size() const { return order_.size(); }
  [[nodiscard]] const std::vector<double>& values() const { return values_; }

 private:
  struct Before {
    const DistinctRows* rows;

    bool operator()(std::size_t a, std::size_t b) const {
      const double* x = rows->values_.data();
      const std::size_t d = rows->d_;
      return std::lexicographical_compare(x + a * d, x + (a + 1) * d, x + b * d, x + (b + 1) * d);
    }
  };

  std::size_t d_;
  std::vector<double> values_;
  std::set<std::size_t, Before> order_;
};

}  // namespace kmbench::engine
