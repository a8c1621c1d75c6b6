// k-means on an image's pixels.
#pragma once

#include <optional>

#include "cli/apply/start.hpp"
#include "datasets/image.hpp"
#include "kmbench/kmbench.hpp"

namespace kmbench::bench {

struct Segmentation {
  Fit fit;              ///< with a label for every pixel; its counts and inertia are those of the visible ones
  data::Table palette;  ///< the centres, rounded to the pixels' type, halves up
  double psnr = 0;      ///< of the visible pixels once painted, in dB; infinite when they are unchanged
};

/// A pixel weighs as much as it is opaque, in the PSNR too. Grey labels run from dark to bright, unless `start` is
/// given.
Segmentation segment(const data::Image& image, FitOptions options, const std::optional<SavedCentres>& start);

}  // namespace kmbench::bench
