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

template <class T>
KMBENCH_HOST_DEVICE double squared_length(const T* vector, std::size_t d, double scale = 1) {
  double sum = 0;
  for (std::size_t c = 0; c < d; ++c) {
    const double value = static_cast<double>(vector[c]) * scale;
    sum += value * value;
  }
  return sum;
}

/// `squares` is the vector's `squared_length`.
template <class T>
KMBENCH_HOST_DEVICE Length length_of(const T* vector, std::size_t d, double squares) {
  if (squares >= least_squared_length) return {1, sqrt(squares)};
  return {short_vector_scale, sqrt(squared_length(vector, d, short_vector_scale))};
}

/// Returns false, and writes nothing, for a vector of zeros.
template <class T, class Real>
bool scale_to_unit_length(const T* vector, std::size_t d, Real* to) {
  const Length length = length_of(vector, d, squared_length(vector, d));
  if (length.root == 0) return false;
  for (std::size_t c = 0; c < d; ++c) to[c] = static_cast<Real>(length.divide(vector[c]));
  return true;
}

}  // namespace kmbench::engine
