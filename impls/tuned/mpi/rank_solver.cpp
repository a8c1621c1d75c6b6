#include "impls/tuned/mpi/rank_solver.hpp"

#include "impls/support/cuda_card.hpp"

namespace kmbench::tuned {

RankSolver::RankSolver(const KMeansJob& job, std::size_t n, KMeansAnswer& answer) : n_(n) {
  if (n < static_cast<std::size_t>(mpi::world().size)) with_points_.emplace(job.points.n > 0);
  if (job.points.n == 0) return;
  const Shard shard{job, mpi::world().size > 1 ? this : static_cast<Ranks*>(nullptr)};
  if constexpr (built_with_cuda) {
    if (cuda_card().unavailable.empty()) own_ = gpu::shard_solver(shard, answer);
  }
  if (!own_) own_ = cpu::shard_solver(shard, answer);
}

// The barriers keep each step's time in that step, for rank 0's clock.
void RankSolver::load() {
  if (own_) own_->load();
  mpi::barrier();
}

void RankSolver::solve() {
  if (own_) own_->solve();
  mpi::barrier();
}

void RankSolver::fetch() {
  if (own_) own_->fetch();
}

template <class T>
void RankSolver::reduce(std::span<T> values, MPI_Datatype type, MPI_Op operation) {
  constexpr std::size_t most = std::size_t{1} << 30;
  for (std::size_t at = 0; at < values.size(); at += most) {
    mpi::check(MPI_Allreduce(MPI_IN_PLACE, &values[at], static_cast<int>(std::min(most, values.size() - at)), type,
                             operation, with_points_ ? with_points_->get() : MPI_COMM_WORLD),
               "adding the ranks' sums");
  }
  reduced_bytes_ += values.size_bytes();
}

void RankSolver::merge(std::span<ColumnRange> columns) {
  std::vector<double> least;
  for (const ColumnRange& column : columns) least.insert(least.end(), {column.min, -column.max, column.finest});
  reduce(std::span(least), MPI_DOUBLE, MPI_MIN);
  for (std::size_t c = 0; c < columns.size(); ++c) columns[c] = {least[3 * c], -least[3 * c + 1], least[3 * c + 2]};
}

}  // namespace kmbench::tuned
