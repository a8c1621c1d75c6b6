// The rows of a k-means job as its rounds see them: weighted, scaled for the metric, and perhaps one rank's shard. They
// can be had in pieces however little memory there is.
#pragma once

#include <functional>
#include <optional>

#include "library/core/shards.hpp"
#include "library/core/sparse_points.hpp"
#include "library/kmeans/row_kernels.hpp"

namespace kmbench::engine {

/// The strategies for up to four columns are not compiled for float16 and bfloat16. They get a float32 copy, which
/// holds the same values, and costs less than the sorting that they do anyway.
constexpr bool is_widened(Element type, std::size_t d) { return is_half(type) && d <= 4; }

/// Whether the strategies take dense rows as a copy in `unit_type`, and not as they lie.
constexpr bool is_converted(Element type, std::size_t d, bool cosine) { return cosine || is_widened(type, d); }

/// One for each row, or none.
struct Weights {
  std::span<const double> values{};
  Memory memory = Memory::host;
};

/// The caller must hold the context's lock while it constructs, uses or destroys this. All ranks call the functions
/// that speak of all the ranks together.
class JobRows : Immovable {
 public:
  /// Weights in host memory must be valid. `ranks` is null when these are all the rows.
  JobRows(ContextState& context, Prepared& data, const Weights& weights, Metric metric, int threads,
          Shards* ranks = nullptr);

  [[nodiscard]] ContextState& context() const { return context_; }
  [[nodiscard]] RowKernels& kernels() const { return *kernels_; }
  [[nodiscard]] Shards* ranks() const { return ranks_; }
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] bool is_cosine() const { return cosine_; }
  [[nodiscard]] bool is_weighted() const { return !weights_.values.empty(); }
  /// In host memory, to which the first call may have to bring them.
  [[nodiscard]] std::span<const double> weights() const;
  [[nodiscard]] double weight(std::size_t row) const { return is_weighted() ? weights()[row] : 1; }
  /// Those of some rows, in the backend's memory; null with no weights. A copy of them all is kept.
  std::shared_ptr<const double> weights_of(std::size_t first, std::size_t count);

  /// Null for dense rows. Sparse ones are always one piece, which has no address, and cannot be `read`.
  [[nodiscard]] const SparseRows* sparse() const { return unit_sparse_ ? &*unit_sparse_ : data_.sparse(); }

  /// This rank's, with no address.
  [[nodiscard]] const Points& shape() const { return shape_; }
  [[nodiscard]] std::size_t first_row() const { return ranks_ != nullptr ? ranks_->first_row() : 0; }
  [[nodiscard]] std::size_t all_rows() const { return ranks_ != nullptr ? ranks_->points() : shape_.n; }

  /// Of all the ranks. For the cosine metric they hold any centre too. Throws InputError on a row of zeros.
  std::span<const ColumnRange> columns();
  /// Of all the ranks; null with no weights. Throws DataError if one is not valid, or all are 0.
  const ColumnRange* weight_range();
  /// Whether any rank has a row whose weight is 0.
  bool has_weightless_rows() { return is_weighted() && weight_range()->min == 0; }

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
  /// Any rows of this rank, by its own numbers.
  [[nodiscard]] std::vector<double> gather_own(std::span<const std::size_t> own) const;
  /// Any rows of all the ranks, in the order given.
  [[nodiscard]] std::vector<double> gather(std::span<const std::size_t> rows) const;

 private:
  [[nodiscard]] bool converts() const {
    return sparse() == nullptr && is_converted(data_.points().type, shape_.d, cosine_);
  }
  [[nodiscard]] bool has_copy() const { return data_.converted(cosine_).copy.has_value(); }
  OwnedPoints converted(RowKernels& kernels, const Points& rows, std::size_t first) const;

  ContextState& context_;
  Prepared& data_;
  Weights weights_;
  mutable std::vector<double> host_weights_;
  bool cosine_;
  int threads_;
  Shards* ranks_;
  std::unique_ptr<RowKernels> kernels_;
  SharedInput shared_weights_;
  Points shape_;
  std::optional<SparseRows> unit_sparse_;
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
