#pragma once

#include <optional>

#include "impls/support/mpi.hpp"
#include "library/core/communicator.hpp"

namespace kmbench::tuned {

/// The MPI ranks that have some of n points, as deal.hpp shares them out. Every rank must construct it.
class WorldRanks final : public engine::Communicator {
 public:
  explicit WorldRanks(std::size_t n);

  /// What the engine is to be given.
  engine::Communicator* unless_alone() { return mpi::world().size > 1 ? this : nullptr; }
  /// Of the sums and ranges that this rank has put into reductions.
  [[nodiscard]] std::size_t reduced_bytes() const { return reduced_bytes_; }

  [[nodiscard]] std::size_t points() const override { return n_; }
  [[nodiscard]] std::size_t first_row() const override;
  [[nodiscard]] std::size_t size() const override { return std::min(n_, static_cast<std::size_t>(mpi::world().size)); }
  [[nodiscard]] std::size_t place() const override { return static_cast<std::size_t>(mpi::world().rank); }
  void merge(std::span<engine::ColumnRange> columns) override;
  void add(std::span<std::uint64_t> sums) override;
  [[nodiscard]] bool any(bool own) override;

 private:
  [[nodiscard]] MPI_Comm group() const { return with_points_ ? with_points_->get() : MPI_COMM_WORLD; }
  template <class T>
  void reduce(std::span<T> values, MPI_Datatype type, MPI_Op operation);

  std::size_t n_;
  std::size_t reduced_bytes_ = 0;
  std::optional<mpi::Group> with_points_;  ///< only if some rank has none
};

}  // namespace kmbench::tuned
