// All the neighbours within a radius, from an index that finds the k nearest.
#pragma once

#include "library/neighbors/search.hpp"

namespace kmbench::engine {

/// Throws InputError if there are more than `most_radius_neighbours`, not counting so many `spare` ones.
RadiusResult search_within(const DistanceIndex& index, const Prepared& queries, double radius, std::size_t spare);

}  // namespace kmbench::engine
