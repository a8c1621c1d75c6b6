#include "impls/tuned/mpi/rank_solver.hpp"

#include "impls/support/cuda_card.hpp"
#include "impls/tuned/mpi/deal.hpp"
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

RankSolver::RankSolver(const KMeansJob& job, std::size_t n, KMeansAnswer& answer) {
  if (!job.strategy.empty() && !why_ranks_cannot_force().empty()) throw Declined(why_ranks_cannot_force());
  const Deal deal(n);
  ranks_.set_rows(std::vector<std::uint64_t>(deal.counts.begin(), deal.counts.end()));
  if (job.points.n > 0) own_ = kmeans_on(rank_backend(), job, answer, world_.size() > 1 ? &ranks_ : nullptr);
}

// All the ranks end a step together, which keeps its time in that step for rank 0's clock.
void RankSolver::load() {
  ranks_.together([&] {
    if (own_) own_->load();
  });
}

void RankSolver::solve() {
  ranks_.together([&] {
    if (own_) own_->solve();
  });
}

void RankSolver::fetch() {
  if (own_) own_->fetch();
}

}  // namespace kmbench::tuned
