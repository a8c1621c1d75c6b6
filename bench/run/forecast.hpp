#pragma once

#include <algorithm>
#include <optional>
#include <vector>

namespace kmbench::bench {

/// Predicts one implementation's time from its smaller cases. It takes the most hopeful reading of them, since a row
/// that is skipped by mistake is lost, and one that overruns only costs time.
class Forecast {
 public:
  void add(double work, double seconds) {
    // Shorter runs are too noisy to scale.
    if (seconds >= 0.002) seen_.push_back({work, seconds});
  }

  /// Along the line from no work through one case; or through two, which tells a fixed cost from the rest.
  [[nodiscard]] std::optional<double> seconds_for(double work) const {
    std::optional<double> least;
    const auto extend = [&](const Point& from, const Point& to) {
      const double seconds = to.seconds + (to.seconds - from.seconds) * (work - to.work) / (to.work - from.work);
      least = std::min(least.value_or(seconds), seconds);
    };
    const Point* largest = nullptr;
    for (const Point& point : seen_) {
      if (point.work >= work) continue;
      extend({0, 0}, point);
      if (largest == nullptr || point.work > largest->work) largest = &point;
    }
    for (const Point& point : seen_) {
      // Between cases of nearly equal work the slope is mostly noise.
      if (largest != nullptr && 4 * point.work <= largest->work)
        extend({point.work, std::min(point.seconds, largest->seconds)}, *largest);
    }
    return least;
  }

 private:
  struct Point {
    double work;
    double seconds;
  };
  std::vector<Point> seen_;
};

}  // namespace kmbench::bench
