// The parts of `tuned-cpu` for nearest neighbours.
#pragma once

#include <cstdint>

#include "impls/tuned/cpu/scratch.hpp"
#include "kmbench/nearest.hpp"

namespace kmbench::tuned::cpu {

/// The points' indices, in the low half of each entry, in an order that keeps near points together.
Scratch<std::uint64_t> spatial_order(const Points& points, int threads);

/// Builds a tree of boxes over that order, and searches it.
void search_in_order(const Points& points, const std::uint64_t* order, int threads, NearestAnswer& answer);

}  // namespace kmbench::tuned::cpu
