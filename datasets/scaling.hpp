// Standardising: each column less its mean, over its standard deviation.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "datasets/read.hpp"

namespace kmbench::data {

struct Scaling {
  std::vector<double> means;
  std::vector<double> scales;  ///< 1 for a constant column

  [[nodiscard]] bool empty() const { return means.empty(); }
  /// A copy in float64.
  [[nodiscard]] Table applied_to(const Points& points) const;
  /// Takes rows back to the file's units.
  void undo(std::span<double> rows) const;
};

/// Of finite points, with a weight for each or none. The deviation is the population's, as in scikit-learn.
Scaling scaling_of(const Points& points, std::span<const double> weights);

/// What follows the rows of a file of centres, text or `.npy`: two comment lines, which NumPy passes over.
std::string scaling_text(const Scaling& scaling);

/// The scaling that a file of centres ends with; an empty one if it has none. Throws InputError if it is damaged.
Scaling saved_scaling(const InputFile& source, std::size_t d);

/// A notice if one column holds nearly all the variance. A large table is judged by evenly spaced rows.
std::vector<std::string> uneven_variance(const NamedTable& table);

}  // namespace kmbench::data
