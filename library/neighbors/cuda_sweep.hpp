// The int8 index's parts: the search for a few queries, and the marking of repeated rows.
#pragma once

#include "library/distance/cuda/int8_scorer.hpp"
#include "library/neighbors/index.hpp"

namespace kmbench::engine::gpu {

/// A tie goes to the lowest index. So of many equal rows only the first matter to a search for fewer than so many.
inline constexpr unsigned kept_repeats = 130;

/// Gives the later ones among equal rows the terms of a place that only pads the table.
void queue_dropping_repeats(Gpu& gpu, const Points& points, const int8::Scatter& scatter, int8::CentreTerms* terms);

struct Sweep {
  Points points;
  PackedCentres table;  ///< of the points
  int8::Scatter scatter;
  const double* queries;
  PackedPoints packed_queries;
};

/// Whether a sweep is the quicker way to find k of n points for so many queries.
bool sweep_pays(std::size_t n, std::size_t queries, std::size_t k);
std::size_t sweep_bytes(std::size_t n, std::size_t queries);

/// The queries must not be the points themselves.
void queue_sweep(Gpu& gpu, const Sweep& sweep, const SearchRequest& request);

}  // namespace kmbench::engine::gpu
