// The public NearestIndex: it locks the context and checks each request.
#include <fmt/core.h>

#include "kmbench/engine.hpp"
#include "library/core/contract.hpp"
#include "library/neighbors/neighbours.hpp"

namespace kmbench {
namespace engine {
namespace {

void require_dense(bool is_sparse) {
  if (is_sparse) throw InputError("only k-means takes sparse rows; make them dense for a search");
}

/// Of the points themselves, if the queries are null. It checks all but their values.
NearestJob job_for(const PreparedData& data, const MatrixView* queries, std::size_t k) {
  NearestJob job{data.state().points(), data.context().state().threads(), k};
  if (queries != nullptr) {
    if (queries->n == 0) throw InputError("there are no queries");
    require_dense(queries->is_sparse());
    job.queries = {nullptr, queries->type, queries->n, queries->d};
  }
  validate_request(job);
  return job;
}

std::unique_ptr<Prepared> prepared_queries(ContextState& context, const MatrixView& queries) {
  const int threads = context.threads();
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

void NearestIndex::search(const MatrixView* queries, std::size_t k, const NearestAnswer& answer, Memory memory) const {
  engine::ContextState& context = data_.context().state();
  const engine::ContextState::Lock lock(context);
  const std::size_t size = engine::job_for(data_, queries, k).asked().n * k;
  if (answer.neighbours.size() != size || answer.distances.size() != size) {
    throw InputError(fmt::format("the output has {} neighbours and {} distances; it needs {} of each",
                                 answer.neighbours.size(), answer.distances.size(), size));
  }
  context.require_place(answer.neighbours.data(), memory, "the neighbours");
  context.require_place(answer.distances.data(), memory, "the distances");
  const auto prepared = queries != nullptr ? engine::prepared_queries(context, *queries) : nullptr;
  engine::DeviceOutput room(context, context.threads(), answer, memory);
  state_->search(prepared.get(), k, room);
  room.fetch();
}

NearestResult NearestIndex::search(std::size_t k) const {
  NearestResult result(engine::job_for(data_, nullptr, k));
  search(nullptr, k, result, Memory::host);
  return result;
}

NearestResult NearestIndex::search(const MatrixView& queries, std::size_t k) const {
  NearestResult result(engine::job_for(data_, &queries, k));
  search(&queries, k, result, Memory::host);
  return result;
}

RadiusResult NearestIndex::search_within(double radius) const {
  const engine::ContextState::Lock lock(data_.context().state());
  return state_->search_within(nullptr, radius);
}

RadiusResult NearestIndex::search_within(const MatrixView& queries, double radius) const {
  engine::ContextState& context = data_.context().state();
  const engine::ContextState::Lock lock(context);
  engine::job_for(data_, &queries, 1);
  return state_->search_within(engine::prepared_queries(context, queries).get(), radius);
}

std::string NearestIndex::strategy() const { return state_->strategy(); }

NearestResult nearest(const PreparedData& data) { return NearestIndex(data).search(1); }

}  // namespace kmbench
