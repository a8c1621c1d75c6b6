#include "impls/tuned/mpi/rank_solver.hpp"

#include "impls/support/cuda_card.hpp"
#include "kmbench/error.hpp"

namespace kmbench::tuned {

Backend rank_backend() { return cuda_card().unavailable.empty() ? Backend::cuda : Backend::cpu; }

std::string why_ranks_cannot_force() {
  const std::vector<mpi::Place>& places = mpi::world().places;
  const auto like_the_first = [&](const mpi::Place& place) {
    return place.card.empty() == places.front().card.empty() && place.model == places.front().model;
  };
  return std::ranges::all_of(places, like_the_first) ? ""
                                                     : "a strategy can be forced only on ranks whose devices are alike";
}

RankSolver::RankSolver(const KMeansJob& job, std::size_t n, KMeansAnswer& answer)
    : n_(n), forced_(!job.strategy.empty()) {
  if (forced_ && !why_ranks_cannot_force().empty()) throw Declined(why_ranks_cannot_force());
  if (n < static_cast<std::size_t>(mpi::world().size)) with_points_.emplace(job.points.n > 0);
  if (job.points.n == 0) return;
  own_ = kmeans_on(rank_backend(), job, answer, mpi::world().size > 1 ? this : static_cast<Ranks*>(nullptr));
}

// The barriers keep each step's time in that step, for rank 0's clock.
void RankSolver::load() {
  if (own_) own_->load();
  mpi::barrier();
}

void RankSolver::solve() {
  std::string declined;
  try {
    if (own_) own_->solve();
  } catch (const Declined& error) {
    declined = error.what();
  }
  // Ranks with points agree, since they see the same ranges and start. Those with none must be told.
  if (forced_) mpi::broadcast_text(declined);
  if (!declined.empty()) throw Declined(declined);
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

void RankSolver::merge(std::span<engine::ColumnRange> columns) {
  std::vector<double> least;
  for (const engine::ColumnRange& column : columns) least.insert(least.end(), {column.min, -column.max, column.finest});
  reduce(std::span(least), MPI_DOUBLE, MPI_MIN);
  for (std::size_t c = 0; c < columns.size(); ++c) columns[c] = {least[3 * c], -least[3 * c + 1], least[3 * c + 2]};
}

}  // namespace kmbench::tuned
