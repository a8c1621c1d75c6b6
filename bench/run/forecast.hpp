#pragma once

#include <algorithm>
#include <optional>
#include <vector>

namespace kmbench::bench {

/// Predicts one implementation's time from its smaller cases. It takes the most hopeful of them, since a row that is
/// skipped by mistake is lost, and one that overruns only costs time.
class Forecast {
 public:
  void add(double work, double seconds) {
    // Shorter runs are mostly fixed cost, which does not scale.
    if (seconds >= 0.002) seen_.push_back({work, seconds});
  }

  [[nodiscard]] std::optional<double> seconds_for(double work) const {
    std::optional<double> least;
    for (const Point& point : seen_) {
      const double scaled = point.seconds * work / point.work;
      if (point.work < work) least = std::min(least.value_or(scaled), scaled);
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
