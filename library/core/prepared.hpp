// What stands behind a PreparedData: contiguous rows in a backend's memory, and what is known of them.
#pragma once

#include <span>
#include <vector>

#include "kmbench/matrix.hpp"
#include "kmbench/solver.hpp"
#include "library/core/contract.hpp"
#include "library/core/exact_sum.hpp"
#include "library/core/scratch.hpp"

namespace kmbench::engine {

class Prepared : Immovable {
 public:
  virtual ~Prepared() = default;

  /// In the backend's memory.
  [[nodiscard]] const Points& points() const { return points_; }

  // Each of these three reads the points the first time, and remembers.
  std::span<const ColumnRange> columns(int threads);
  /// Throws InputError, naming the first value that breaks the rule.
  void require(ValueRule rule);
  /// A float32 copy in the backend's memory.
  virtual Points widened(int threads) = 0;

  /// Consecutive rows in host memory: where they lie, or else in `room`.
  virtual Points read(std::size_t first, std::size_t count, std::vector<std::byte>& room) const = 0;
  /// Any rows, in the order given.
  [[nodiscard]] virtual std::vector<double> gather(std::span<const std::size_t> rows) const = 0;

 protected:
  explicit Prepared(const MatrixView& view) : points_{view.data, view.type, view.n, view.d} {}
  void use_copy(const void* rows) { points_.data = rows; }

 private:
  [[nodiscard]] virtual std::vector<ColumnRange> scan(int threads) const = 0;
  virtual void check(ValueRule rule) const = 0;

  Points points_;
  std::vector<ColumnRange> columns_;
  std::vector<ValueRule> obeyed_;
};

/// Whether a view's rows follow each other, from an address that is a multiple of `alignment`.
inline bool is_packed(const MatrixView& view, std::size_t alignment) {
  return (view.n == 1 || view.stride_bytes() == view.row_bytes()) &&
         reinterpret_cast<std::uintptr_t>(view.data) % alignment == 0;
}

class HostPoints final : public Prepared {
 public:
  explicit HostPoints(const MatrixView& view);

  Points widened(int threads) override;
  Points read(std::size_t first, std::size_t count, std::vector<std::byte>& room) const override;
  [[nodiscard]] std::vector<double> gather(std::span<const std::size_t> rows) const override;

 private:
  [[nodiscard]] std::vector<ColumnRange> scan(int threads) const override;
  void check(ValueRule rule) const override { require_values(points(), rule); }

  Scratch<std::byte> copy_;
  Scratch<float> widened_;
};

}  // namespace kmbench::engine
