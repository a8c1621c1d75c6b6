// Centres as `transform` reads them, and its error bound.
//
// Points and centres are shifted by a common offset and rounded to the type that is written: x and c. A matrix product
// gives the squared distance as N - 2 x.c, where N = |x|^2 + |c|^2. With u the type's unit roundoff, that is off by
// under (2d + 8) u N. It cancels where x is near c, so a result below `least_share` of N is worked out again in
// float64, from the differences. So is one whose N is not a number, or may have overflowed or underflowed. A distance
// is therefore within (d + 5) u / least_share of itself, and for usual values about sqrt(d) u N / (N - 2 x.c).
#pragma once

#include <cmath>
#include <cstddef>

#include "kmbench/points.hpp"
#include "library/core/host_device.hpp"

namespace kmbench::engine {

/// Every pointer is to the backend's memory. Those with no type are to the table's.
struct DistanceTable {
  /// The table is padded with zeros to multiples of these.
  static constexpr std::size_t panel = 32;
  static constexpr std::size_t centre_multiple = 128;
  static constexpr std::size_t column_multiple = 16;

  Element type = Element::float32;  ///< or float64
  std::size_t k = 0;
  std::size_t d = 0;
  bool cosine = false;
  const double* centres = nullptr;
  const void* offsets = nullptr;  ///< one for each column
  const void* squares = nullptr;  ///< |c|^2
  const void* panels = nullptr;   ///< -2c, in the order of `at`

  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t padded_k() const {
    return (k + centre_multiple - 1) / centre_multiple * centre_multiple;
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t padded_d() const {
    return (d + column_multiple - 1) / column_multiple * column_multiple;
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t at(std::size_t j, std::size_t c) const {
    return (j / panel * padded_d() + c) * panel + j % panel;
  }

  template <class Real>
  static constexpr Real least_share = sizeof(Real) == 4 ? 0x1p-6 : 0x1p-16;
  /// N is trusted from the inverse of this up to this.
  template <class Real>
  static constexpr Real most_size = sizeof(Real) == 4 ? 0x1p100 : 0x1p600;

  /// Unit vectors are at most 2 apart, which rounding could pass.
  [[nodiscard]] KMBENCH_HOST_DEVICE double most_squared() const { return cosine ? 4 : HUGE_VAL; }

  /// NaN if the point is not finite.
  template <class T>
  [[nodiscard]] KMBENCH_HOST_DEVICE double exact_distance(const T* point, std::size_t j) const {
    double sum = 0;
    for (std::size_t c = 0; c < d; ++c) {
      const auto value = static_cast<double>(point[c]);
      const double difference = fabs(value) <= max_magnitude ? value - centres[j * d + c] : NAN;
      sum += difference * difference;
    }
    return sqrt(sum > most_squared() ? most_squared() : sum);
  }
};

}  // namespace kmbench::engine
