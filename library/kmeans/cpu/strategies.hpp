// The CPU's strategies. Each is the `run` of a row of the table in strategies.cpp.
#pragma once

#include "library/kmeans/job.hpp"

namespace kmbench::engine::cpu {

bool cluster_histogram(const Job& job, KMeansAnswer& answer);
bool cluster_sorted(const Job& job, KMeansAnswer& answer);
bool cluster_colours(const Job& job, KMeansAnswer& answer);
bool cluster_cells(const Job& job, KMeansAnswer& answer);
bool cluster_int8(const Job& job, KMeansAnswer& answer);
bool cluster_filtered(const Job& job, KMeansAnswer& answer);

/// What `int8` keeps for each point.
std::size_t int8_point_bytes(std::size_t d);

}  // namespace kmbench::engine::cpu
