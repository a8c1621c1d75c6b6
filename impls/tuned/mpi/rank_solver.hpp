#pragma once

#include "impls/tuned/mpi/world.hpp"
#include "impls/tuned/solvers.hpp"
#include "library/core/shards.hpp"

namespace kmbench::tuned {

/// A rank's GPU, if it has one.
Backend rank_backend();

/// Empty if a strategy can be forced. Ranks on unlike devices might not all be able to take it.
std::string why_ranks_cannot_force();

/// One rank's part of `tuned-mpi`: the engine on its shard, on its GPU if it has one. Every rank must take all
/// three steps. The first two throw on every rank or on none. Each ends with its own labels, and every rank with points
/// has the centres.
class RankSolver final : public Solver {
 public:
  /// `job` holds this rank's points, weights and threads, and `n` is how many points all ranks have.
  RankSolver(const KMeansJob& job, std::size_t n, KMeansAnswer& answer);

  void load() override;
  void solve() override;
  void fetch() override;
  [[nodiscard]] std::string strategy_used() const override { return own_ ? own_->strategy_used() : ""; }

  [[nodiscard]] std::size_t reduced_bytes() const { return ranks_.reduced_bytes(); }

 private:
  WorldCommunicator world_;
  engine::Shards ranks_{world_};
  std::unique_ptr<Solver> own_;
};

}  // namespace kmbench::tuned
