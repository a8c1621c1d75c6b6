// The reference's nearest neighbour of one point, which the judge also uses on a sample of a large job.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kmbench/points.hpp"

namespace kmbench::reference {

double squared_distance(const Points& points, std::size_t a, std::size_t b);

std::uint32_t neighbour_of(const Points& points, std::size_t i);

}  // namespace kmbench::reference
