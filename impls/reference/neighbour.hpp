// The reference's nearest neighbour of one point, which the judge also uses on a sample of a large job.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kmbench/points.hpp"

namespace kmbench::reference {

double squared_distance(const Points& points, std::size_t a, std::size_t b);

/// The lowest `most` of the other points that are nearest to point i. The first is its neighbour.
std::vector<std::uint32_t> tied_neighbours(const Points& points, std::size_t i, std::size_t most);

}  // namespace kmbench::reference
