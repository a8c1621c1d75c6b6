// Sparse rows, in the engine's own copy.
#pragma once

#include "library/core/prepared.hpp"

namespace kmbench::engine {

/// Its columns rise, and none of its values is 0.
struct SparseRow {
  std::span<const std::uint32_t> columns;
  std::span<const double> values;
};

struct SparseRows {
  std::size_t d = 0;
  std::vector<std::size_t> starts{0};
  std::vector<std::uint32_t> columns{};
  std::vector<double> values{};

  [[nodiscard]] std::size_t size() const { return starts.size() - 1; }
  SparseRow operator[](std::size_t i) const {
    const std::size_t count = starts[i + 1] - starts[i];
    return {std::span(columns).subspan(starts[i], count), std::span(values).subspan(starts[i], count)};
  }

  /// Each holds 0.
  [[nodiscard]] std::vector<ColumnRange> ranges() const;
  /// As dense rows.
  [[nodiscard]] std::vector<double> gather(std::span<const std::size_t> rows) const;
  /// Scaled by the contract's rule for rows of that type. Throws DataError on an empty row, unless its weight is 0.
  [[nodiscard]] SparseRows at_unit_length(Element type, std::span<const double> weights) const;
};

/// Its `points()` have the rows' shape, and no address. Only k-means takes it, and reads it through `sparse()`.
class SparsePoints final : public Prepared {
 public:
  /// Throws InputError if the indices are not sound.
  explicit SparsePoints(const MatrixView& view);

  [[nodiscard]] const SparseRows* sparse() const override { return &rows_; }
  Points read(std::size_t first, std::size_t count, std::vector<std::byte>& room) const override;
  [[nodiscard]] std::vector<double> gather(std::span<const std::size_t> rows) const override {
    return rows_.gather(rows);
  }

 private:
  [[nodiscard]] std::vector<ColumnRange> scan(int /*threads*/) const override { return rows_.ranges(); }
  void check(ValueRule rule) const override;

  SparseRows rows_;
};

}  // namespace kmbench::engine
