// The public NearestIndex: it locks the context and checks each request.
#include "kmbench/engine.hpp"
#include "library/core/contract.hpp"
#include "library/neighbors/neighbours.hpp"

namespace kmbench {
namespace engine {
namespace {

NearestResult answer_from(const Neighbours& index, ContextState& context, const NearestJob& job, Prepared* queries) {
  NearestResult result(job);
  DeviceOutput room(context, job.threads, result);
  index.search(queries, job.k, room);
  room.fetch();
  return result;
}

void require_dense(bool is_sparse) {
  if (is_sparse) throw InputError("only k-means takes sparse rows; make them dense for a search");
}

/// Checks them, and k.
std::unique_ptr<Prepared> prepared_queries(ContextState& context, const Points& points, const MatrixView& queries,
                                           std::size_t k) {
  if (queries.n == 0) throw InputError("there are no queries");
  require_dense(queries.is_sparse());
  const int threads = context.threads();
  validate_request({points, threads, k, {nullptr, queries.type, queries.n, queries.d}});
  validate_view(queries, threads);
  std::unique_ptr<Prepared> prepared = context.prepare(queries, threads);
  prepared->set_input(Input::queries);
  prepared->require(ValueRule::finite, threads);
  return prepared;
}

}  // namespace
}  // namespace engine

NearestIndex::NearestIndex(const PreparedData& data, const IndexOptions& options) : data_(data) {
  engine::validate_search_metric(options.metric);
  engine::require_dense(data.state().sparse() != nullptr);
  engine::ContextState& context = data.context().state();
  const engine::ContextState::Lock lock(context);
  const auto release = [data](const engine::Neighbours* index) {
    const engine::ContextState::Lock held(data.context().state());
    delete index;
  };
  state_ = {new engine::Neighbours(context, data.state(), options, context.threads()), release};
}

NearestResult NearestIndex::search(std::size_t k) const {
  engine::ContextState& context = data_.context().state();
  const engine::ContextState::Lock lock(context);
  const NearestJob job{data_.state().points(), context.threads(), k};
  engine::validate_request(job);
  return engine::answer_from(*state_, context, job, nullptr);
}

NearestResult NearestIndex::search(const MatrixView& queries, std::size_t k) const {
  engine::ContextState& context = data_.context().state();
  const engine::ContextState::Lock lock(context);
  const Points& points = data_.state().points();
  const auto prepared = engine::prepared_queries(context, points, queries, k);
  return engine::answer_from(*state_, context, {points, context.threads(), k, prepared->points()}, prepared.get());
}

RadiusResult NearestIndex::search_within(double radius) const {
  const engine::ContextState::Lock lock(data_.context().state());
  return state_->search_within(nullptr, radius);
}

RadiusResult NearestIndex::search_within(const MatrixView& queries, double radius) const {
  engine::ContextState& context = data_.context().state();
  const engine::ContextState::Lock lock(context);
  return state_->search_within(engine::prepared_queries(context, data_.state().points(), queries, 1).get(), radius);
}

std::string NearestIndex::strategy() const { return state_->strategy(); }

NearestResult nearest(const PreparedData& data) { return NearestIndex(data).search(1); }

}  // namespace kmbench
