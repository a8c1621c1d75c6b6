// Passes over all of a job's rows, a piece at a time. No result depends on the pieces, the backend or the threads.
#pragma once

#include <functional>
#include <string>

#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine {

/// In the backend's memory.
struct LabelledPiece {
  std::size_t first = 0;  ///< among this rank's rows
  Points points;
  const double* centres = nullptr;
  Labels labels;
};

/// Finds the nearest centre of each piece's points, by the table of strategies. Returns the last strategy's name,
/// if one was needed.
std::string label_pieces(JobRows& rows, std::span<const double> centres, std::string_view strategy,
                         const std::function<void(const LabelledPiece&)>& body);

/// In host memory.
struct MeasuredPiece {
  std::size_t first = 0;
  Labels labels;
  std::span<const double> distances;  ///< squared
};
void measure_pieces(JobRows& rows, std::span<const double> centres, Adding adding,
                    const std::function<void(const MeasuredPiece&)>& body);

/// The exact sums of k clusters: in the backend's memory, or in the host's if the layout has tiny products.
class PieceSums {
 public:
  PieceSums(JobRows& rows, const SumLayout& layout, std::size_t k);

  void add(const LabelledPiece& piece);
  /// Of all the ranks.
  [[nodiscard]] std::vector<std::uint64_t> totals() const;

 private:
  void add_on_host(const LabelledPiece& piece);

  JobRows& rows_;
  const SumLayout& layout_;
  std::size_t k_;
  Buffer sums_;
  std::vector<std::uint64_t> host_sums_;
};

/// Of the columns, over all the ranks, as `tol` takes it.
double mean_variance(JobRows& rows);

/// Of all the ranks. The labels are this rank's, in host memory.
double inertia_of(JobRows& rows, std::span<const double> centres, const Labels& labels);

}  // namespace kmbench::engine
