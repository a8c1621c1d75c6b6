// Squared distances in float32, between points that float32 holds exactly.
//
// Each difference is rounded once, and each of the d squares and sums at most twice, fused or not. All terms are
// positive, so the result is within (d + 3) 2^-24 of the true value, relatively; the contract's float64 is far closer.
// Underflow adds under d 2^-149. So of two distances, rough or the contract's, one is truly the greater if it exceeds
// `beyond` the other. An overflow gives infinity, which nothing exceeds.
#pragma once

#include <cstddef>

#include "library/core/host_device.hpp"

namespace kmbench::engine {

struct RoughBound {
  static constexpr float tiny = 0x1p-120F;
  float factor;

  KMBENCH_HOST_DEVICE explicit RoughBound(std::size_t d) : factor(1 + static_cast<float>(d + 6) * 0x1p-23F) {}

  [[nodiscard]] KMBENCH_HOST_DEVICE float beyond(float distance) const { return distance * factor + tiny; }
};

}  // namespace kmbench::engine
