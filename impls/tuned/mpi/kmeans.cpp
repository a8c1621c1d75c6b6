// `tuned-mpi`: `load` deals the points out and `fetch` collects the labels. In between, only integer sums cross the
// network.
#include "impls/tuned/mpi/deal.hpp"
#include "impls/tuned/mpi/rank_solver.hpp"
#include "kmbench/engine.hpp"
#include "library/core/scratch.hpp"

namespace kmbench::tuned {
namespace {

void follow(const mpi::Order& order) try {
  const Shape& shape = order.shape;
  const Deal deal(shape.n);
  Points points{nullptr, shape.type, static_cast<std::size_t>(deal.own()), shape.d};
  const auto memory = engine::scratch<std::byte>(points.bytes());
  const auto labels = engine::scratch<std::byte>(points.n * label_width(shape.k));
  points.data = memory.get();
  std::vector<double> centres(order.start.size());
  KMeansAnswer answer{centres, {labels.get(), label_width(shape.k), points.n}};

  deal.scatter(nullptr, memory.get(), shape.d * size_of(shape.type));
  std::vector<double> weights(shape.weighted ? points.n : 0);
  if (shape.weighted) deal.scatter(nullptr, weights.data(), sizeof(double));
  RankSolver solver(job_of(points, order.start, order.options, mpi::world().share_of(shape.threads), weights), shape.n,
                    answer);
  solver.load();
  solver.solve();
  solver.fetch();
  deal.gather(labels.get(), nullptr, answer.labels.width);
} catch (const Declined&) {  // NOLINT(*-empty-catch): rank 0 reports it
}

class TunedMpi final : public Solver {
 public:
  TunedMpi(const KMeansJob& job, KMeansAnswer& answer)
      : job_(job), answer_(answer), own_answer_(answer), deal_(job.points.n) {}

  void load() override {
    mpi::lead(job_);
    deal_.scatter(job_.points.data, MPI_IN_PLACE, row_bytes());
    KMeansJob own = job_;
    own.points.n = own_answer_.labels.n = static_cast<std::size_t>(deal_.own());
    if (!job_.weights.empty()) {
      deal_.scatter(job_.weights.data(), MPI_IN_PLACE, sizeof(double));
      own.weights = job_.weights.first(own.points.n);
    }
    own.threads = mpi::world().share_of(job_.threads);
    own_.emplace(own, job_.points.n, own_answer_).load();
  }

  void solve() override { own_->solve(); }

  void fetch() override {
    own_->fetch();
    deal_.gather(MPI_IN_PLACE, answer_.labels.data, answer_.labels.width);
    answer_.iterations = own_answer_.iterations;
    answer_.converged = own_answer_.converged;
  }

  [[nodiscard]] std::map<std::string, double> details() const override {
    const std::size_t each = row_bytes() + answer_.labels.width + (job_.weights.empty() ? 0 : sizeof(double));
    const std::size_t dealt = (job_.points.n - own_answer_.labels.n) * each;
    const std::size_t reduced = own_->reduced_bytes() * std::min(deal_.counts.size(), job_.points.n);
    std::map<std::string, double> all = mpi::world().census(0);
    all["bytes_sent"] = static_cast<double>(dealt + reduced);
    all["bytes_reduced"] = static_cast<double>(reduced);
    return all;
  }

  /// Rank 0's.
  [[nodiscard]] std::string strategy_used() const override { return own_->strategy_used(); }

 private:
  [[nodiscard]] std::size_t row_bytes() const { return job_.points.d * size_of(job_.points.type); }

  const KMeansJob& job_;
  KMeansAnswer& answer_;
  KMeansAnswer own_answer_;
  Deal deal_;
  std::optional<RankSolver> own_;
};

/// Of rank 0's host and card, supposing that all are alike.
Needs needs(const Shape& shape) {
  const mpi::World& world = mpi::world();
  Shape shard = shape;
  shard.n = shard_start(shape.n, 1);
  shard.threads = world.share_of(shape.threads);
  if (!shape.strategy.empty() && !why_ranks_cannot_force().empty()) return {why_ranks_cannot_force()};
  Needs all = kmeans_needs(rank_backend(), shard);
  const auto cards = std::max(1, static_cast<int>(world.census(0).at("gpus")));
  all.host_bytes =
      (all.host_bytes + shard.point_bytes() + shard.label_bytes()) * static_cast<std::size_t>(world.neighbours);
  all.device_bytes *= static_cast<std::size_t>((world.size + cards - 1) / cards);
  return all;
}

std::vector<std::string> rank_strategies() {
  if (!why_ranks_cannot_force().empty()) return {};
  return strategies(rank_backend());
}

const mpi::Follower follower("tuned-mpi", follow);
const Registration registration({
    .name = "tuned-mpi",
    .source = "kmbench",
    .summary = "the tuned kernels on a shard per rank; one reduction of integer sums a round",
    .device = mpi::device,
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = needs,
    .make = kmeans_solver<TunedMpi>,
    .supports = kmeans_supports(),
    .strategies = rank_strategies,
});

}  // namespace
}  // namespace kmbench::tuned
