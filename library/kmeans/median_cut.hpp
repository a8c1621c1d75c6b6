#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace kmbench::engine {

/// Heckbert's median cut (1982): splits the rows into k boxes, or fewer if the distinct rows run out, and returns the
/// boxes' means. Each step halves the box and column with the largest squared error.
std::vector<double> median_cut(std::span<const double> rows, std::size_t d, std::size_t k);

}  // namespace kmbench::engine
