// What stands behind a PreparedData: contiguous rows in a backend's memory, and what is known of them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kmbench/matrix.hpp"
#include "kmbench/solver.hpp"
#include "library/core/contract.hpp"
#include "library/core/exact_sum.hpp"
#include "library/core/scratch.hpp"

namespace kmbench::engine {

/// Rows in a backend's memory, which they keep alive.
struct OwnedPoints : Points {
  std::shared_ptr<const void> memory;
};

class Prepared : Immovable {
 public:
  virtual ~Prepared() = default;

  /// In the backend's memory, unless they are streamed.
  [[nodiscard]] const Points& points() const { return points_; }
  /// What messages call the rows.
  [[nodiscard]] const char* name() const { return name_; }
  void rename(const char* name) { name_ = name; }
  [[nodiscard]] virtual bool is_streamed() const { return false; }

  using ChunkBody = std::function<void(std::size_t first, const Points& rows)>;
  /// Brings all the rows to the backend's memory, in order. Each chunk lasts for its call.
  virtual void for_each_chunk(const ChunkBody& body) { body(0, points_); }
  /// Gives back some memory that only saves time. Returns false if there was none.
  virtual bool release_some() { return false; }

  /// The rows at unit length, once a fit has made them.
  struct UnitRows {
    std::optional<OwnedPoints> copy;
    std::vector<ColumnRange> columns;
  };
  UnitRows& unit_rows() { return unit_rows_; }

  // Each of these three reads the points the first time, and remembers.
  std::span<const ColumnRange> columns(int threads);
  /// Throws InputError, naming the first value that breaks the rule.
  void require(ValueRule rule);
  /// A float32 copy in the backend's memory.
  virtual Points widened(int threads) = 0;
  [[nodiscard]] virtual bool is_widened() const = 0;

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
  const char* name_ = "the points";
  std::vector<ColumnRange> columns_;
  std::vector<ValueRule> obeyed_;
  UnitRows unit_rows_;
};

/// Throws InputError if the view is empty or cannot be read. It reads none of it.
void validate_view(const MatrixView& view, int threads);

/// Whether a view's rows follow each other, from an address that is a multiple of `alignment`.
inline bool is_packed(const MatrixView& view, std::size_t alignment) {
  return (view.n == 1 || view.stride_bytes() == view.row_bytes()) &&
         reinterpret_cast<std::uintptr_t>(view.data) % alignment == 0;
}

class HostPoints : public Prepared {
 public:
  HostPoints(const MatrixView& view, int threads);

  Points widened(int threads) override;
  [[nodiscard]] bool is_widened() const override { return widened_ != nullptr; }
  Points read(std::size_t first, std::size_t count, std::vector<std::byte>& room) const override;
  [[nodiscard]] std::vector<double> gather(std::span<const std::size_t> rows) const override;

 private:
  [[nodiscard]] std::vector<ColumnRange> scan(int threads) const override;
  void check(ValueRule rule) const override { require_values(points(), rule, 0, name(), threads_); }

  int threads_;
  Scratch<std::byte> copy_;
  Scratch<float> widened_;
};

}  // namespace kmbench::engine
