// The rows of a k-means job as its rounds see them: weighted, scaled for the metric, and perhaps one rank's shard. They
// can be had in pieces however little memory there is.
#pragma once

#include <functional>
#include <optional>

#include "library/core/prepared.hpp"
#include "library/core/ranks.hpp"
#include "library/kmeans/row_kernels.hpp"

namespace kmbench::engine {

/// Its user holds the context's Lock. All ranks call the functions that speak of all the ranks together.
class JobRows : Immovable {
 public:
  /// The weights are valid, and in host memory. `ranks` is null when these are all the rows.
  JobRows(ContextState& context, Prepared& data, std::span<const double> weights, Metric metric, int threads,
          Ranks* ranks = nullptr);

  [[nodiscard]] ContextState& context() const { return context_; }
  [[nodiscard]] RowKernels& kernels() const { return *kernels_; }
  [[nodiscard]] Ranks* ranks() const { return ranks_; }
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] bool is_cosine() const { return cosine_; }
  [[nodiscard]] std::span<const double> weights() const { return weights_; }
  [[nodiscard]] double weight(std::size_t row) const { return weights_.empty() ? 1 : weights_[row]; }

  /// This rank's, with no address.
  [[nodiscard]] const Points& shape() const { return shape_; }
  [[nodiscard]] std::size_t first_row() const { return ranks_ != nullptr ? ranks_->first_row() : 0; }
  [[nodiscard]] std::size_t all_rows() const { return ranks_ != nullptr ? ranks_->points() : shape_.n; }

  /// Of all the ranks. For the cosine metric they hold any centre too. Throws InputError on a row of zeros.
  std::span<const ColumnRange> columns();
  /// Of all the ranks; null with no weights. Throws InputError if all are 0.
  const ColumnRange* weight_range();

  /// Whether `whole` can be had with so much memory to spare.
  [[nodiscard]] bool fits_whole(std::size_t spare_bytes) const;
  [[nodiscard]] bool has_room(std::size_t bytes) const;
  /// The same, once the prepared data has given back what it can.
  bool make_room(std::size_t bytes);
  /// In the backend's memory, and in a type that every strategy takes.
  Points whole();

  /// The same for pieces of up to so many rows, in order. A piece is read in place or costs `piece_bytes`.
  void for_each_piece(std::size_t most_rows, const Prepared::ChunkBody& body);
  [[nodiscard]] std::size_t piece_bytes(std::size_t rows) const;

  /// Consecutive rows of this rank, in host memory.
  OwnedPoints read(std::size_t first, std::size_t count) const;
  /// Any rows of all the ranks, in the order given.
  [[nodiscard]] std::vector<double> gather(std::span<const std::size_t> rows) const;

 private:
  /// Whether the rows as they lie differ from those that the strategies take.
  [[nodiscard]] bool converts() const { return cosine_ || shape_.type != data_.points().type; }
  [[nodiscard]] bool has_copy() const;
  OwnedPoints converted(RowKernels& kernels, const Points& rows, std::size_t first) const;

  ContextState& context_;
  Prepared& data_;
  std::span<const double> weights_;
  bool cosine_;
  int threads_;
  Ranks* ranks_;
  std::unique_ptr<RowKernels> kernels_;
  Points shape_;
  std::vector<ColumnRange> columns_;
  std::optional<ColumnRange> weight_range_;
};

inline Points rows_of(const Points& points, std::size_t first, std::size_t count) {
  return {static_cast<const std::byte*>(points.data) + first * points.d * size_of(points.type), points.type, count,
          points.d};
}

inline Labels rows_of(const Labels& labels, std::size_t first, std::size_t count) {
  return {static_cast<std::byte*>(labels.data) + first * labels.width, labels.width, count};
}

}  // namespace kmbench::engine
