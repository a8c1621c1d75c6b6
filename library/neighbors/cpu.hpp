// The parts of the CPU's search.
#pragma once

#include <cstdint>

#include "kmbench/nearest.hpp"
#include "library/core/exact_sum.hpp"
#include "library/core/scratch.hpp"

namespace kmbench::engine::cpu {

/// The points' indices, in the low half of each entry, in an order that keeps near points together.
Scratch<std::uint64_t> spatial_order(const Points& points, std::span<const ColumnRange> columns, int threads);

/// Builds a tree of boxes over that order, and searches it.
void search_in_order(const Points& points, const std::uint64_t* order, int threads, NearestAnswer& answer);

}  // namespace kmbench::engine::cpu
