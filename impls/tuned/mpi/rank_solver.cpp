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
    : forced_(!job.strategy.empty()), ranks_(n) {
  if (forced_ && !why_ranks_cannot_force().empty()) throw Declined(why_ranks_cannot_force());
  if (job.points.n == 0) return;
  own_ = kmeans_on(rank_backend(), job, answer, ranks_.unless_alone());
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
  // Ranks with points agree. Those with none must be told.
  if (forced_) mpi::broadcast_text(declined);
  if (!declined.empty()) throw Declined(declined);
  mpi::barrier();
}

void RankSolver::fetch() {
  if (own_) own_->fetch();
}

}  // namespace kmbench::tuned
