// What the search's kernels share.
#pragma once

#include "library/distance/cuda/shortlist.cuh"
#include "library/kmeans/search/rules.hpp"

namespace kmbench::engine::gpu {

using search::Member;

struct SearchTables {
  search::State state;
  unsigned chunks;
  std::int8_t* centres;      ///< as PackedCentres, by `nominating_place`
  int8::CentreTerms* terms;  ///< likewise
  std::int8_t* axes;         ///< a row after another
  Member* members;           ///< [centre][part][place]
  unsigned places;           ///< rows past so many go to the state's sums

  /// Of the centre's 16 bytes from column 16 `unit` of a chunk.
  [[nodiscard]] __device__ std::int8_t* unit_of(unsigned j, unsigned chunk, unsigned unit) const {
    return centres + unit_at(chunks, nominating_place(j), chunk, unit);
  }
  [[nodiscard]] __device__ int8::CentreTerms& terms_of(unsigned j) const { return terms[nominating_place(j)]; }
  [[nodiscard]] __device__ std::size_t row_at(std::size_t row) const { return row * chunks * chunk_columns; }
};

/// For each row: finds its centre unless `nearest` has it, tallies it, and makes it a member.
void queue_placing(Gpu& gpu, const SearchTables& tables, const search::Batch& batch, const search::Rule& rule,
                   const int8::NearestTwo* nearest);

/// Byte `at` of a word, with its sign.
__device__ inline int byte_of(int word, unsigned at) { return static_cast<std::int8_t>(word >> (8 * at)); }

}  // namespace kmbench::engine::gpu
