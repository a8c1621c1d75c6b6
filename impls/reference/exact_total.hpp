#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

namespace kmbench::reference {

/// A sum with no rounding error, kept as an expansion (Shewchuk, 1997): non-zero parts of growing magnitude whose bits
/// do not overlap. The tuned code sums in integers, and shares nothing with this.
template <class Real>
class ExactTotal {
 public:
  void add(Real value) {
    std::size_t kept = 0;
    for (const Real part : parts_) {
      const auto [sum, error] = two_sum(value, part);
      if (error != 0) parts_[kept++] = error;
      value = sum;
    }
    parts_.resize(kept);
    if (value != 0) parts_.push_back(value);
  }

  template <class Other>
  void add(const ExactTotal<Other>& other) {
    for (const Other part : other.parts()) add(part);
  }

  [[nodiscard]] const std::vector<Real>& parts() const { return parts_; }

  /// The nearest Real, ties to even.
  [[nodiscard]] Real rounded() const {
    Real total = 0;
    for (std::size_t left = parts_.size(); left > 0; --left) {
      const auto [sum, error] = two_sum(total, parts_[left - 1]);
      total = sum;
      if (error == 0) continue;
      // The smaller parts matter only if this addition was a tie, and they pull away from the side that it chose.
      const Real other_side = total + 2 * error;
      const bool tie = other_side - total == 2 * error;
      return tie && left > 1 && (parts_[left - 2] > 0) == (error > 0) ? other_side : total;
    }
    return total;
  }

 private:
  struct Split {
    Real sum;
    Real error;
  };

  static Split two_sum(Real a, Real b) {
    const Real sum = a + b;
    const Real b_part = sum - a;
    return {sum, (a - (sum - b_part)) + (b - b_part)};
  }

  std::vector<Real> parts_;
};

/// An exact sum of float64 values and of their products. A product that is too small for float64 goes to a second sum,
/// in long double, whose exponent has room for it.
class ProductTotal {
 public:
  void add(double value) { usual_.add(value); }

  void add_product(double a, double b) {
    if (const double product = a * b; std::abs(product) >= least_exact_product) {
      usual_.add(product);
      usual_.add(std::fma(a, b, -product));
    } else if (a != 0 && b != 0) {
      const long double wide = static_cast<long double>(a) * b;
      tiny_.add(wide);
      tiny_.add(std::fmal(a, b, -wide));
    }
  }

  void add(const ProductTotal& other) {
    usual_.add(other.usual_);
    tiny_.add(other.tiny_);
  }

  /// The sum, rounded to 53 bits, over a positive divisor.
  [[nodiscard]] double divided_by(double divisor) const {
    if (tiny_.parts().empty()) return usual_.rounded() / divisor;
    ExactTotal<long double> all = tiny_;
    all.add(usual_);
    long double sum = all.rounded();
    all.add(-sum);
    // Of the two neighbours of an inexact sum, the one with an odd last bit rounds to fewer bits as the sum does.
    if (const long double rest = all.rounded(); rest != 0 && !is_odd(sum))
      sum = std::nextafter(sum, std::copysign(HUGE_VALL, rest));
    // With the divisor near 2^600, the sum is a normal float64 unless the quotient is 0.
    const int scale = 600 - std::ilogb(divisor);
    return static_cast<double>(std::ldexp(sum, scale)) / std::ldexp(divisor, scale);
  }

 private:
  using Wide = std::numeric_limits<long double>;
  static_assert(Wide::digits >= 55 && Wide::min_exponent < -2200);
  /// Its 106 bits all lie above 2^-1074.
  static constexpr double least_exact_product = 0x1p-960;

  static bool is_odd(long double x) { return std::fmod(std::ldexp(x, Wide::digits - 1 - std::ilogb(x)), 2) != 0; }

  ExactTotal<double> usual_;
  ExactTotal<long double> tiny_;
};

}  // namespace kmbench::reference
