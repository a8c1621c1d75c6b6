// Scaling a vector to unit length, by the contract's rule.
#pragma once

#include <cmath>

#include "kmbench/kmeans.hpp"
#include "library/core/host_device.hpp"

namespace kmbench::engine {

/// What rows of a type become.
constexpr Element unit_type(Element type) { return type == Element::float64 ? type : Element::float32; }

struct Length {
  double scale;
  double root;  ///< 0 for a vector of zeros

  [[nodiscard]] KMBENCH_HOST_DEVICE double divide(double value) const { return value * scale / root; }
};

/// `squares_at(scale)` adds up, in order, the squares of the vector's values times that scale.
template <class SquaresAt>
KMBENCH_HOST_DEVICE Length length_of(const SquaresAt& squares_at) {
  if (const double squares = squares_at(1.0); squares >= least_squared_length) return {1, sqrt(squares)};
  return {short_vector_scale, sqrt(squares_at(short_vector_scale))};
}

template <class T>
KMBENCH_HOST_DEVICE double squared_length(const T* vector, std::size_t d, double scale) {
  double sum = 0;
  for (std::size_t c = 0; c < d; ++c) {
    const double value = static_cast<double>(vector[c]) * scale;
    sum += value * value;
  }
  return sum;
}

/// Returns false, and writes nothing, for a vector of zeros.
template <class T, class Real>
bool scale_to_unit_length(const T* vector, std::size_t d, Real* to) {
  const Length length = length_of([&](double scale) { return squared_length(vector, d, scale); });
  if (length.root == 0) return false;
  for (std::size_t c = 0; c < d; ++c) to[c] = static_cast<Real>(length.divide(vector[c]));
  return true;
}

}  // namespace kmbench::engine
