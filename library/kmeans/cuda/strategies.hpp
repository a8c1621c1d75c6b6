// The GPU's strategies. Each is the `run` of a row of the table in strategies.cpp, and returns with the stream idle.
#pragma once

#include <vector>

#include "library/core/cuda/gpu.hpp"
#include "library/kmeans/job.hpp"

namespace kmbench::engine::gpu {

using cuda::Gpu;

bool cluster_histogram(const Job& job, KMeansAnswer& answer);
bool cluster_sorted(const Job& job, KMeansAnswer& answer);
bool cluster_colours(const Job& job, KMeansAnswer& answer);
bool cluster_cells(const Job& job, KMeansAnswer& answer);
bool cluster_int8(const Job& job, KMeansAnswer& answer);
bool cluster_int8_mma(const Job& job, KMeansAnswer& answer);
bool cluster_tensor(const Job& job, KMeansAnswer& answer);
bool cluster_filtered(const Job& job, KMeansAnswer& answer);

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

/// Adds an array in device memory across the ranks, by way of the host.
template <class T>
void add_across(const Job& job, const void* own, void* totals, std::size_t size) {
  std::vector<T> values(size);
  gpu_of(job).download({{values.data(), own, size * sizeof(T)}});
  job.ranks->add(std::span(values));
  gpu_of(job).upload({{totals, values.data(), size * sizeof(T)}});
}

}  // namespace kmbench::engine::gpu
