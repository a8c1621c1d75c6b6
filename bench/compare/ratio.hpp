// How many times longer one set of timings is than another. Each interval is at 95% and inverts a rank test, so a
// change is significant exactly when its interval leaves out 1, and no outlier can make it so. Samples are positive.
#pragma once

#include <span>

#include "bench/record/statistics.hpp"

namespace kmbench::bench {

/// For samples from separate runs: the median of every new sample over every old one (Hodges–Lehmann), with the
/// Mann–Whitney interval. Four samples on each side are enough for one.
Estimate independent_ratio(std::span<const double> before, std::span<const double> after);

/// For samples that were taken in turns, as many of each: the median of the pairs' ratios, with the sign test's
/// interval. Whatever slows both halves of a pair cancels. Six pairs are enough for one.
Estimate paired_ratio(std::span<const double> before, std::span<const double> after);

}  // namespace kmbench::bench
