// Timings are skewed and have outliers, so they are summarised by the median, with an interval that assumes nothing
// about their distribution.
#pragma once

#include <optional>
#include <span>

namespace kmbench::bench {

/// A figure and its interval, where it has one.
struct Estimate {
  double value = 0;
  std::optional<double> low;
  std::optional<double> high;
  bool single_sample = false;  ///< of a ratio: on either side

  /// What follows the figure in print.
  [[nodiscard]] const char* mark() const { return single_sample ? "*" : ""; }
};

inline constexpr const char* single_sample_note = "* From a single sample.";

/// Of one or more samples.
double median(std::span<const double> samples);
double mean(std::span<const double> samples);

/// The median, between the narrowest pair of order statistics that holds it with at least 95% confidence. Below six
/// samples no pair does.
Estimate estimate(std::span<const double> samples);

/// The interval runs between the two intervals' far ends, which errs on the wide side.
Estimate ratio(const Estimate& top, const Estimate& bottom);
Estimate scaled(const Estimate& estimate, double factor);

}  // namespace kmbench::bench
