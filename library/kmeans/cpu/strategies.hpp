// The CPU's strategies. Each is the `make` of a row of the table in strategies.cpp.
#pragma once

#include "library/kmeans/job.hpp"

namespace kmbench::engine::cpu {

std::unique_ptr<Assigner> histogram_assigner(const Job& job);
std::unique_ptr<Assigner> sorted_assigner(const Job& job);
std::unique_ptr<Assigner> colours_assigner(const Job& job);
std::unique_ptr<Assigner> cells_assigner(const Job& job);
std::unique_ptr<Assigner> int8_assigner(const Job& job);
std::unique_ptr<Assigner> filtered_assigner(const Job& job);

/// The contract's own choice for one of the job's points, among some of its centres.
std::uint32_t nearest_among(const Job& job, std::size_t row, std::span<const std::uint32_t> rivals);

/// What `int8` keeps for each point.
std::size_t int8_point_bytes(std::size_t d);

}  // namespace kmbench::engine::cpu
