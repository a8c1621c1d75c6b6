// The rounds of boxes.cuh, as their kernel sees them.
#pragma once

#include "library/kmeans/cuda/boxes.cuh"

namespace kmbench::engine::gpu {

inline constexpr unsigned per_lane = 4;
inline constexpr unsigned box_rows = 32 * per_lane;
inline constexpr unsigned most_box_stride = 32;  ///< a lane for each of a cluster's sums

/// In the filter's frame.
struct alignas(16) Box {
  float middle[4];
  float half[4];
};

/// What every round needs. The pointers are to device memory.
struct BoxJob {
  const void* rows;
  const double* weights;  ///< null for none
  std::uint16_t* labels;
  Box* boxes;
  int* owners;  ///< for each box, the label of all its rows, or -1
  unsigned n;
  unsigned k;
  unsigned look_shift;  ///< 2^this lanes look at one box
  bool counted;
  double scale;
  double offsets[4];
  FilterBound bound;
  SumShape shape;
  unsigned stride;
  int bases[4];
  double anchors[most_box_stride];

  /// Beyond the end it repeats the last, so that loads need no branch.
  template <class Row>
  __device__ Row row_at(unsigned at) const {
    return static_cast<const Row*>(rows)[min(at, n - 1)];
  }
};

}  // namespace kmbench::engine::gpu
