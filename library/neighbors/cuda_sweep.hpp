// The int8 index's search for a few queries.
#pragma once

#include "library/distance/cuda/int8_scorer.hpp"
#include "library/neighbors/index.hpp"

namespace kmbench::engine::gpu {

struct Sweep {
  Points points;
  PackedCentres table;  ///< of the points
  int8::Scatter scatter;
  double scale;
  const double* queries;
  PackedPoints packed_queries;
};

/// Whether a sweep is the quicker way to find k of n points for so many queries.
bool sweep_pays(std::size_t n, std::size_t queries, std::size_t k);
std::size_t sweep_bytes(std::size_t n, std::size_t queries);

/// The queries must not be the points themselves.
void queue_sweep(Gpu& gpu, const Sweep& sweep, const SearchRequest& request);

}  // namespace kmbench::engine::gpu
