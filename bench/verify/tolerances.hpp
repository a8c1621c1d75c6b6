// What rounding can do to a distance that a worker returns.
#pragma once

#include "kmbench/registry.hpp"

namespace kmbench::bench {

/// Of working in float32, as a share of the distance.
inline constexpr double distance_tolerance = 1e-5;

/// Of a matrix product, on a squared distance, as a share of the squared norms that it adds up. In float16 the
/// rows were rounded to that type, and the norms may have been added up in it.
constexpr double product_tolerance(Precision precision) { return precision == Precision::float16 ? 0x1p-6 : 0x1p-17; }

}  // namespace kmbench::bench
