#include "impls/reference/neighbour.hpp"

#include <cmath>

namespace kmbench::reference {
namespace {

template <class T>
double squared(const T* a, const T* b, std::size_t d) {
  double sum = 0;
  for (std::size_t c = 0; c < d; ++c) {
    const double difference = static_cast<double>(a[c]) - static_cast<double>(b[c]);
    sum += difference * difference;
  }
  return sum;
}

}  // namespace

double squared_distance(const Points& points, std::size_t a, std::size_t b) {
  return points.visit_any([&](const auto* x) { return squared(x + a * points.d, x + b * points.d, points.d); });
}

std::vector<std::uint32_t> tied_neighbours(const Points& points, std::size_t i, std::size_t most) {
  return points.visit_any([&](const auto* x) {
    double least = HUGE_VAL;
    std::vector<std::uint32_t> nearest;
    for (std::size_t j = 0; j < points.n; ++j) {
      const double distance = squared(x + i * points.d, x + j * points.d, points.d);
      if (distance > least || j == i) continue;
      if (distance < least) nearest.clear();
      if (nearest.size() < most) nearest.push_back(static_cast<std::uint32_t>(j));
      least = distance;
    }
    return nearest;
  });
}

}  // namespace kmbench::reference
