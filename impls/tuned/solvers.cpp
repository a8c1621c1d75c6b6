#include "impls/tuned/solvers.hpp"

#include "impls/options.hpp"
#include "impls/support/cuda_card.hpp"
#include "library/core/contract.hpp"
#include "library/kmeans/fit.hpp"

namespace kmbench::tuned {
namespace {

using engine::ContextState;

/// A Run, and the rows that it works on.
class Clustering {
 public:
  Clustering(ContextState& context, engine::Prepared& data, const KMeansJob& job, KMeansAnswer& answer,
             engine::Shards* ranks)
      : options_(with_options(FitOptions(), job)),
        answer_(answer),
        output_{answer.centres.data(), answer.labels},
        rows_(context, data, {job.weights}, job.metric, job.threads, ranks),
        run_(rows_, options_, job.start, Memory::host, output_) {}

  void solve(engine::Prepared& /*data*/) {
    const engine::Progress progress = run_.solve();
    rows_.kernels().wait();
    answer_.iterations = progress.rounds;
    answer_.converged = progress.converged;
  }

  void fetch() const { run_.deliver(output_); }
  [[nodiscard]] const std::string& strategy() const { return run_.strategy(); }

 private:
  FitOptions options_;
  KMeansAnswer& answer_;
  FitOutput output_;
  engine::JobRows rows_;
  engine::Run run_;
};

/// An index that is built for one search, and that search's queries and answer.
class Searching {
 public:
  Searching(ContextState& context, const NearestJob& job, const NearestAnswer& answer)
      : context_(context), job_(job), answer_(context, job.threads, answer) {
    if (!job.has_queries()) return;
    queries_ = context.prepare(view_of(job.queries), job.threads);
    queries_->set_input(Input::queries);
  }

  void solve(engine::Prepared& data) {
    const engine::Neighbours index(context_, data, {job_.metric, std::string(job_.strategy), job_.mask, job_.queries.n},
                                   job_.threads);
    index.search(queries_.get(), job_.k, answer_);
    strategy_ = index.strategy();
  }
  void fetch() const { answer_.fetch(); }
  [[nodiscard]] const std::string& strategy() const { return strategy_; }

 private:
  ContextState& context_;
  NearestJob job_;
  engine::DeviceOutput answer_;
  std::unique_ptr<engine::Prepared> queries_;
  std::string strategy_;
};

/// `Work` is a Clustering or a Searching, which `Make` makes in a context.
template <class Work, class Make>
class EngineSolver final : public Solver {
 public:
  EngineSolver(Backend backend, const Points& points, int threads, Make make)
      : points_(points), threads_(threads), make_(std::move(make)) {
    if constexpr (built_with_cuda) {
      if (backend == Backend::cuda) context_ = &cuda_card_context();
    }
  }
  ~EngineSolver() override {
    const ContextState::Lock lock(*context_);
    work_.reset();
    data_.reset();
  }

  void load() override {
    const ContextState::Lock lock(*context_);
    data_ = context_->prepare(view_of(points_), threads_);
    work_ = make_(*context_, *data_);
  }

  void solve() override {
    const ContextState::Lock lock(*context_);
    // The CPU has nothing to load, so its callers may leave that step out.
    if (!work_) load();
    work_->solve(*data_);
  }

  void fetch() override {
    const ContextState::Lock lock(*context_);
    work_->fetch();
  }

  [[nodiscard]] std::string strategy_used() const override { return work_ ? work_->strategy() : ""; }

 private:
  ContextState host_{{}};
  ContextState* context_ = &host_;
  Points points_;
  int threads_;
  Make make_;
  std::unique_ptr<engine::Prepared> data_;
  std::unique_ptr<Work> work_;
};

}  // namespace

std::unique_ptr<Solver> kmeans_on(Backend backend, const KMeansJob& job, KMeansAnswer& answer, engine::Shards* ranks) {
  auto make = [job, &answer, ranks](ContextState& context, engine::Prepared& data) {
    return std::make_unique<Clustering>(context, data, job, answer, ranks);
  };
  return std::make_unique<EngineSolver<Clustering, decltype(make)>>(backend, job.points, job.threads, make);
}

std::unique_ptr<Solver> nearest_on(Backend backend, const NearestJob& job, NearestAnswer& answer) {
  auto make = [job, &answer](ContextState& context, engine::Prepared& /*data*/) {
    return std::make_unique<Searching>(context, job, answer);
  };
  return std::make_unique<EngineSolver<Searching, decltype(make)>>(backend, job.points, job.threads, make);
}

}  // namespace kmbench::tuned
