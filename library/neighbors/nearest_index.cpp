// The public NearestIndex: it locks the context and checks each request.
#include "kmbench/engine.hpp"
#include "library/core/contract.hpp"
#include "library/neighbors/search.hpp"

namespace kmbench {
namespace engine {
namespace {

NearestResult answer_from(const Neighbours& index, ContextState& context, const NearestJob& job, Prepared* queries) {
  NearestResult result(job);
  const DeviceOutput room(context, job.threads, result);
  index.search(queries, job.k, room);
  room.fetch();
  return result;
}

}  // namespace
}  // namespace engine

NearestIndex::NearestIndex(const PreparedData& data, const IndexOptions& options) : data_(data) {
  engine::validate_metric(options.metric);
  engine::ContextState& context = data.context().state();
  const engine::ContextState::Lock lock(context);
  const auto release = [data](const engine::Neighbours* index) {
    const engine::ContextState::Lock held(data.context().state());
    delete index;
  };
  state_ = {new engine::Neighbours(context, data.state(), options.metric, options.strategy, context.threads()),
            release};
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
  if (queries.n == 0) throw InputError("there are no queries");
  const engine::ContextState::Lock lock(context);
  const NearestJob job{data_.state().points(), context.threads(), k, {nullptr, queries.type, queries.n, queries.d}};
  engine::validate_request(job);
  engine::validate_view(queries, job.threads);
  const std::unique_ptr<engine::Prepared> prepared = context.prepare(queries, job.threads);
  prepared->set_input(Input::queries);
  prepared->require(engine::ValueRule::finite, job.threads);
  return engine::answer_from(*state_, context, job, prepared.get());
}

std::string NearestIndex::strategy() const { return state_->strategy(); }

NearestResult nearest(const PreparedData& data) { return NearestIndex(data).search(1); }

}  // namespace kmbench
