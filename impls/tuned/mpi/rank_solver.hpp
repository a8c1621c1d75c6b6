#pragma once

#include <optional>

#include "impls/support/mpi.hpp"
#include "impls/tuned/solvers.hpp"

namespace kmbench::tuned {

/// A rank's GPU, if it has one.
Backend rank_backend();

/// Empty if a strategy can be forced. Ranks on unlike devices might not all be able to take it.
std::string why_ranks_cannot_force();

/// One rank's part of `tuned-mpi`: the engine on its shard, on its GPU if it has one. Every rank must take all
/// three steps. Each ends with its own labels, and every rank with points has the centres.
class RankSolver final : public Solver, private engine::Ranks {
 public:
  /// `job` holds this rank's points and threads, and `n` is how many points all ranks have.
  RankSolver(const KMeansJob& job, std::size_t n, KMeansAnswer& answer);

  void load() override;
  /// Throws Declined on every rank or on none.
  void solve() override;
  void fetch() override;
  [[nodiscard]] std::string strategy_used() const override { return own_ ? own_->strategy_used() : ""; }

  /// That this rank has put into reductions.
  [[nodiscard]] std::size_t reduced_bytes() const { return reduced_bytes_; }

 private:
  [[nodiscard]] std::size_t points() const override { return n_; }
  void merge(std::span<engine::ColumnRange> columns) override;
  void add(std::span<std::uint64_t> sums) override { reduce(sums, MPI_UINT64_T, MPI_SUM); }
  void add(std::span<std::uint32_t> counts) override { reduce(counts, MPI_UINT32_T, MPI_SUM); }

  template <class T>
  void reduce(std::span<T> values, MPI_Datatype type, MPI_Op operation);

  std::size_t n_;
  bool forced_;
  std::size_t reduced_bytes_ = 0;
  std::optional<mpi::Group> with_points_;  ///< only if some rank has none
  std::unique_ptr<Solver> own_;
};

}  // namespace kmbench::tuned
