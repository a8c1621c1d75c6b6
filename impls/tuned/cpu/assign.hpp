// The vectorised assignment of the general strategy.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "impls/tuned/cpu/centre_table.hpp"
#include "impls/tuned/exact_sum.hpp"
#include "impls/tuned/filter.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::tuned::cpu {

/// What all threads share in one pass over the points.
struct Pass {
  const Points& points;
  const FilterFrame& frame;
  const SumLayout& layout;
  const CentreTable& centres;
  Labels labels;
  /// For each point, at most how much nearer it is to its centre than to any other. While that stays positive the
  /// point keeps its label, and is not even read (Hamerly, 2010).
  float* slack = nullptr;
  bool first = true;    ///< labels and slack hold nothing yet
  bool summing = true;  ///< false for the assignment after the last round
};

/// One thread's memory.
struct Workspace {
  static constexpr std::size_t tile_points = 64;
  static constexpr std::size_t block_points = 2048;

  /// [cluster][SumLayout::stride]: all that this thread has added to and taken from each cluster, modulo 2^64.
  std::vector<std::uint64_t> sums;
  std::vector<float> tile;
  std::vector<std::uint32_t> awake;
  std::vector<double> distances;
  std::vector<double> rest;

  Workspace(const SumLayout& layout, std::size_t k, std::size_t d)
      : sums(k * layout.stride() + 8), tile((d + 1) * tile_points), awake(block_points), distances(k), rest(d) {}
};

/// Brings the labels and sums of at most `block_points` points up to date.
void assign_block(const Pass& pass, std::size_t first, std::size_t last, Workspace& workspace);

}  // namespace kmbench::tuned::cpu
