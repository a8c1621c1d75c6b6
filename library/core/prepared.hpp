// What stands behind a PreparedData: contiguous rows in a backend's memory, and what is known of them.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kmbench/matrix.hpp"
#include "library/core/contract.hpp"
#include "library/core/exact_sum.hpp"
#include "library/core/immovable.hpp"
#include "library/core/scratch.hpp"

namespace kmbench::engine {

/// Rows in a backend's memory, which they keep alive.
struct OwnedPoints : Points {
  std::shared_ptr<const void> memory;
};

struct SparseRows;

class Prepared : Immovable {
 public:
  virtual ~Prepared() = default;

  /// In the backend's memory, unless they are streamed.
  [[nodiscard]] const Points& points() const { return points_; }
  /// Which of a call's arrays an error is to name.
  [[nodiscard]] Input input() const { return input_; }
  void set_input(Input input) { input_ = input; }

  [[nodiscard]] virtual bool is_streamed() const { return false; }
  /// Null for dense rows.
  [[nodiscard]] virtual const SparseRows* sparse() const { return nullptr; }

  using ChunkBody = std::function<void(std::size_t first, const Points& rows)>;
  /// Brings all the rows to the backend's memory, in order. Each chunk lasts for its call.
  virtual void for_each_chunk(const ChunkBody& body) { body(0, points_); }
  /// Gives back some memory that only saves time. Returns false if there was none.
  virtual bool release_some() { return false; }

  /// The rows at unit length, or widened to float32, once a call has made them.
  struct Converted {
    std::optional<OwnedPoints> copy;
    std::vector<ColumnRange> columns;  ///< of the rows at unit length
  };
  Converted& converted(bool unit_length) { return converted_.at(unit_length ? 1 : 0); }

  // Both read the points the first time, and remember.
  std::span<const ColumnRange> columns(int threads);
  /// Throws DataError on the first value that breaks the rule. The scan of the columns shows whether all are finite.
  void require(ValueRule rule, int threads);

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
  Input input_ = Input::points;
  std::vector<ColumnRange> columns_;
  bool known_whole_ = false;
  std::array<Converted, 2> converted_;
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

  Points read(std::size_t first, std::size_t count, std::vector<std::byte>& room) const override;
  [[nodiscard]] std::vector<double> gather(std::span<const std::size_t> rows) const override;

 private:
  [[nodiscard]] std::vector<ColumnRange> scan(int threads) const override;
  void check(ValueRule rule) const override { require_values(points(), rule, 0, input(), threads_); }

  int threads_;
  Scratch<std::byte> copy_;
};

}  // namespace kmbench::engine
