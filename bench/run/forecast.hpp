#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

namespace kmbench::bench {

/// Predicts one implementation's time from its smaller cases. It takes the most hopeful reading of them, since a row
/// that is skipped by mistake is lost, and one that overruns only costs time.
class Forecast {
 public:
  struct Size {
    double work = 0;
    std::size_t d = 0;
    std::size_t k = 0;
  };

  void add(const Size& size, double seconds) {
    // Shorter runs are too noisy to scale.
    if (seconds >= 0.002) seen_.push_back({size, seconds});
  }

  /// A unit of work costs far more in some shapes than in others, so cases of the same d and k decide if there are any.
  [[nodiscard]] std::optional<double> seconds_for(const Size& size) const {
    std::vector<Point> smaller = seen_;
    std::erase_if(smaller, [&](const Point& point) { return point.size.work >= size.work; });
    if (smaller.empty()) return std::nullopt;
    const auto differs = [&](const Point& point) { return point.size.d != size.d || point.size.k != size.k; };
    const bool alike = !std::ranges::all_of(smaller, differs);
    if (alike) std::erase_if(smaller, differs);

    const auto along = [&](const Point& from, const Point& to) {
      const double slope = std::max(to.seconds - from.seconds, 0.0) / (to.size.work - from.size.work);
      return to.seconds + slope * (size.work - to.size.work);
    };
    const Point largest = std::ranges::max(smaller, {}, [](const Point& point) { return point.size.work; });
    double least = along({}, largest);
    for (const Point& point : smaller) {
      least = std::min(least, along({}, point));
      // Two cases tell a fixed cost from the rest, unless they are so close that the slope is mostly noise.
      if (alike && 4 * point.size.work <= largest.size.work) least = std::min(least, along(point, largest));
    }
    return least;
  }

 private:
  struct Point {
    Size size;
    double seconds = 0;
  };
  std::vector<Point> seen_;
};

}  // namespace kmbench::bench
