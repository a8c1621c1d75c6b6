// Each point's distance from each centre, on either backend. Both return false if a point is not finite.
#pragma once

#include "library/distance/distance_table.hpp"

namespace kmbench::cuda {
class Gpu;
}

namespace kmbench::engine {

namespace cpu {
bool transform(const Points& points, const DistanceTable& table, void* distances, int threads);
}

namespace gpu {
/// It returns when the stream is idle.
bool transform(cuda::Gpu& gpu, const Points& points, const DistanceTable& table, void* distances);
}  // namespace gpu

}  // namespace kmbench::engine
