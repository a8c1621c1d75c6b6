// The GPU's strategies. Each is the `make` of a row of the table in strategies.cpp.
#pragma once

#include <vector>

#include "library/core/cuda/gpu.hpp"
#include "library/kmeans/job.hpp"

namespace kmbench::engine::gpu {

using cuda::Gpu;

std::unique_ptr<Assigner> histogram_assigner(const Job& job);
std::unique_ptr<Assigner> sorted_assigner(const Job& job);
std::unique_ptr<Assigner> colours_assigner(const Job& job);
std::unique_ptr<Assigner> cells_assigner(const Job& job);
std::unique_ptr<Assigner> blocks_assigner(const Job& job);
std::unique_ptr<Assigner> int8_assigner(const Job& job);
std::unique_ptr<Assigner> int8_mma_assigner(const Job& job);
std::unique_ptr<Assigner> tensor_assigner(const Job& job);
std::unique_ptr<Assigner> filtered_assigner(const Job& job);

inline Gpu& gpu_of(const Job& job) { return cuda::gpu_of(*job.context); }

/// `colours` and `cells` work on a copy of the points, with three columns padded to four so that a row is one load.
constexpr std::size_t row_width(std::size_t d) { return d == 3 ? 4 : d; }
constexpr std::size_t row_bytes(std::size_t d, Element type) {
  return row_width(d) * (type == Element::uint16 ? sizeof(float) : size_of(type));
}
/// For `int8`. Two bytes for each byte of the points would pass the bound on extra memory.
constexpr bool keeps_fine_points(Element type) { return size_of(type) > 1; }
inline constexpr unsigned most_box_centres = 1024;
inline constexpr unsigned most_tensor_columns = 128;
inline constexpr unsigned all_colours = 1U << 24;

/// The 1-D rounds give each centre a thread of one block.
inline constexpr std::size_t max_interval_centres = 1024;

}  // namespace kmbench::engine::gpu
