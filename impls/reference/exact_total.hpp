#pragma once

#include <cstddef>
#include <vector>

namespace kmbench::reference {

/// A sum of float64 values with no rounding error, kept as an expansion (Shewchuk, 1997): non-zero parts of growing
/// magnitude whose bits do not overlap. The tuned code sums in integers, and shares nothing with this.
class ExactTotal {
 public:
  void add(double value) {
    std::size_t kept = 0;
    for (const double part : parts_) {
      const auto [sum, error] = two_sum(value, part);
      if (error != 0) parts_[kept++] = error;
      value = sum;
    }
    parts_.resize(kept);
    if (value != 0) parts_.push_back(value);
  }

  void add(const ExactTotal& other) {
    for (const double part : other.parts_) add(part);
  }

  /// The nearest float64, ties to even.
  [[nodiscard]] double rounded() const {
    double total = 0;
    for (std::size_t left = parts_.size(); left > 0; --left) {
      const auto [sum, error] = two_sum(total, parts_[left - 1]);
      total = sum;
      if (error == 0) continue;
      // The smaller parts matter only if this addition was a tie, and they pull away from the side that it chose.
      const double other_side = total + 2 * error;
      const bool tie = other_side - total == 2 * error;
      return tie && left > 1 && (parts_[left - 2] > 0) == (error > 0) ? other_side : total;
    }
    return total;
  }

 private:
  struct Split {
    double sum;
    double error;
  };

  static Split two_sum(double a, double b) {
    const double sum = a + b;
    const double b_part = sum - a;
    return {sum, (a - (sum - b_part)) + (b - b_part)};
  }

  std::vector<double> parts_;
};

}  // namespace kmbench::reference
