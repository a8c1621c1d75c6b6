// A compute container of Fakhi et al.: a team leader, and the workers to which it hands tiles.
#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "impls/support/mean.hpp"
#include "kmbench/registry.hpp"
#include "library/core/native_types.hpp"

namespace kmbench::fakhi {

inline constexpr std::size_t workers_per_leader = 4;
inline constexpr std::size_t most_tile_values = std::size_t{1} << 20;

/// Takes one tile's labels. They are float32, as in the paper's listings.
using Deliver = std::function<void(std::span<const float>)>;

/// What Algorithm 2 gives Algorithm 3.
struct Totals {
  std::vector<double> sums;  ///< laid out like the centres
  std::vector<std::size_t> counts;
};

/// One or all of the containers, as the main agent sees them.
class Team : Immovable {
 public:
  virtual ~Team() = default;

  /// Takes the next tile, which is borrowed only for the call.
  virtual void add(const Points& tile) = 0;
  /// Algorithm 1 on every tile. Delivers their labels in the order in which the tiles were added.
  virtual void assign(std::span<const float> centres, const Deliver& deliver) = 0;
  /// Algorithm 3.
  virtual void divide(Totals& totals, std::span<double> centres) = 0;
};

/// Its workers have a CUDA stream each.
std::unique_ptr<Team> gpu_team_leader(const Shape& shape);

/// The body of Algorithm 1, for one point.
KMBENCH_HOST_DEVICE inline float label_of(const float* point, const float* centres, std::size_t d, std::size_t k) {
  float least = INFINITY;
  std::size_t nearest = 0;
  for (std::size_t j = 0; j < k; ++j) {
    float distance = 0;
    for (std::size_t c = 0; c < d; ++c) {
      const float difference = point[c] - centres[j * d + c];
      distance += difference * difference;
    }
    if (distance < least) {
      least = distance;
      nearest = j;
    }
  }
  return static_cast<float>(nearest);
}

inline void widen(const Points& tile, float* values) {
  visit_native(tile, [&](const auto* x) {
    for (std::size_t at = 0; at < tile.n * tile.d; ++at) values[at] = static_cast<float>(x[at]);
  });
}

inline Needs team_needs(const Shape& shape) {
  if (shape.k > 0x1000000) return {"it holds labels as float32, so k is at most 16777216"};
  if (shape.d > most_tile_values) return {"a point must fit a tile"};
  return {.device_bytes =
              (shape.n * shape.d + workers_per_leader * most_tile_values) * sizeof(float) + 3 * shape.centre_bytes()};
}

}  // namespace kmbench::fakhi
