// The inner loop of Mohammadi's Code 1, which all four programs share.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kmbench/nearest.hpp"
#include "library/core/host_device.hpp"
#include "library/core/native_types.hpp"

namespace kmbench::mohammadi {

/// Float32, unless the points are wider.
template <class T>
using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// One point's search. `Columns` is 3, as in the paper, or 0 for any d.
template <std::size_t Columns, class T>
struct Search {
  const T* point = nullptr;
  std::uint32_t index = 0;
  std::size_t d = 0;
  Real<T> least = INFINITY;
  std::uint32_t nearest = index == 0 ? 1 : 0;

  /// Compares with `count` consecutive points, of which the first has the index `first`.
  KMBENCH_HOST_DEVICE void visit(const T* __restrict__ others, std::uint32_t first, std::uint32_t count) {
    const std::size_t columns = Columns != 0 ? Columns : d;
    for (std::uint32_t j = 0; j < count; ++j) {
      Real<T> sum = 0;
      for (std::size_t c = 0; c < columns; ++c) {
        const Real<T> difference = static_cast<Real<T>>(point[c]) - others[j * columns + c];
        sum += difference * difference;
      }
      if (sum < least && first + j != index) {
        least = sum;
        nearest = first + j;
      }
    }
  }

  KMBENCH_HOST_DEVICE void report(std::uint32_t* neighbours, double* distances) const {
    neighbours[index] = nearest;
    distances[index] = std::sqrt(least);
  }
};

/// Calls f(x, columns) with the typed points and, as a compile-time constant, the `Columns` that suits them.
template <class F>
void with_columns(const Points& points, const F& f) {
  visit_native(points, [&](const auto* x) {
    if (points.d == 3) return f(x, std::integral_constant<std::size_t, 3>());
    return f(x, std::integral_constant<std::size_t, 0>());
  });
}

inline void search_one(const Points& points, std::uint32_t i, const NearestAnswer& answer) {
  with_columns(points, [&](const auto* x, auto columns) {
    Search<columns, Pointee<decltype(x)>> search{x + i * points.d, i, points.d};
    search.visit(x, 0, static_cast<std::uint32_t>(points.n));
    search.report(answer.neighbours.data(), answer.distances.data());
  });
}

}  // namespace kmbench::mohammadi
