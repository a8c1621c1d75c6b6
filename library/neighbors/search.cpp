#include "library/neighbors/search.hpp"

#include <fmt/core.h>

#include "kmbench/engine.hpp"
#include "library/core/cuda/card.hpp"
#include "library/core/trace.hpp"
#include "library/core/unit_length.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench {
namespace engine {
namespace {

std::span<const IndexStrategy> index_table(Backend backend) {
  if (backend == Backend::cpu) return cpu::index_table();
  if constexpr (built_with_cuda) return gpu::index_table();
  return {};
}

bool is_tried(const IndexStrategy& strategy, const Shape& shape) {
  if (shape.strategy.empty()) return strategy.applies(shape) >= Applies::perhaps;
  return strategy.name == shape.strategy && strategy.applies(shape) != Applies::never;
}

std::string no_such_index(Backend backend, const Shape& shape) {
  std::string names;
  for (const IndexStrategy& strategy : index_table(backend)) {
    if (strategy.applies(shape) != Applies::never)
      names += fmt::format("{}{}", names.empty() ? "" : ", ", strategy.name);
  }
  return fmt::format("there is no strategy \"{}\" for this search on the {}; choose one of {}", shape.strategy,
                     backend == Backend::cpu ? "CPU" : "GPU", names);
}

}  // namespace

void require_resident(const Prepared& data) {
  if (data.is_streamed())
    throw Declined(fmt::format("{} do not fit in GPU memory, as this search needs; use the CPU",
                               data.input() == Input::queries ? "the queries" : "the points"));
}

DeviceOutput::DeviceOutput(ContextState& context, int threads, const NearestAnswer& callers, Memory memory)
    : kernels_(row_kernels(context, threads)), callers_(callers), callers_memory_(memory) {
  make_room(*kernels_);
}

void DeviceOutput::make_room(RowKernels& kernels) {
  made_ = callers_;
  made_memory_ = kernels.memory();
  if (made_memory_ == callers_memory_) return;
  const std::size_t size = callers_.distances.size();
  memory_ = kernels.allocate(callers_.distances.size_bytes() + callers_.neighbours.size_bytes());
  made_.distances = {static_cast<double*>(memory_.get()), size};
  made_.neighbours = {reinterpret_cast<std::uint32_t*>(made_.distances.data() + size), size};
}

const NearestAnswer& DeviceOutput::on_host() {
  make_room(*cpu::row_kernels(1));
  return made_;
}

void DeviceOutput::fetch() const {
  if (made_memory_ == callers_memory_) return;
  kernels_->copy(callers_.neighbours.data(), callers_memory_, neighbours(), made_memory_,
                 made_.neighbours.size_bytes());
  kernels_->copy(callers_.distances.data(), callers_memory_, distances(), made_memory_, made_.distances.size_bytes());
  kernels_->wait();
}

RowSubset::RowSubset(ContextState& context, const Prepared& all, std::vector<std::size_t> rows, int threads)
    : rows_(std::move(rows)) {
  require_resident(all);
  const std::unique_ptr<RowKernels> kernels = row_kernels(context, threads);
  MatrixView view{nullptr, all.points().type, rows_.size(), all.points().d, 0, kernels->memory()};
  memory_ = kernels->allocate(view.n * view.row_bytes());
  view.data = memory_.get();
  kernels->gather(all.points(), rows_, memory_.get());
  data_ = context.prepare(view, threads);
  data_->set_input(all.input());
}

DistanceIndex::DistanceIndex(ContextState& context, Prepared& data, const IndexOptions& options, int threads)
    : context_(context), metric_(options.metric), threads_(threads) {
  require_resident(data);
  JobRows rows(context, data, {}, metric_, threads);
  points_ = rows.whole();
  const Shape shape{.n = points_.n,
                    .d = points_.d,
                    .type = points_.type,
                    .threads = threads,
                    .strategy = options.strategy,
                    .queries = options.queries};
  for (const IndexStrategy& strategy : index_table(context.backend())) {
    if (!is_tried(strategy, shape)) continue;
    const TraceRange range(strategy.name);
    const bool must_take = !options.strategy.empty() || strategy.applies(shape) == Applies::surely;
    index_ = strategy.build({context, points_, rows.columns(), threads, must_take});
    strategy_ = strategy.name;
    if (index_) return;
  }
  throw Declined(no_such_index(context.backend(), shape));
}

void DistanceIndex::search(Prepared* queries, std::size_t k, const DeviceOutput& answer, double most_squared) const {
  const TraceRange range("search");
  SearchRequest request{points_, queries == nullptr, k, metric_, answer.neighbours(), answer.distances(), most_squared};
  if (queries != nullptr) {
    require_resident(*queries);
    request.queries = JobRows(context_, *queries, {}, metric_, threads_).whole();
  }
  index_->search(request);
}

void DistanceIndex::search(Prepared& queries, std::size_t k, const NearestAnswer& answer, double most_squared) const {
  const DeviceOutput room(context_, threads_, answer);
  search(&queries, k, room, most_squared);
  room.fetch();
}

Needs nearest_needs(Backend backend, const Shape& shape) {
  if (backend == Backend::cuda && shape.d > cuda::max_columns) return {cuda::too_many_columns};
  std::size_t most = 0;
  for (const IndexStrategy& strategy : index_table(backend)) {
    if (!is_tried(strategy, shape)) continue;
    most = std::max(most, strategy.bytes(shape));
    if (strategy.applies(shape) == Applies::surely) break;
  }
  if (most == 0) return {no_such_index(backend, shape)};
  std::size_t given = 0;
  for (const auto& [rows, type] :
       {std::pair{shape.n, shape.type}, {shape.queries, shape.query_type.value_or(shape.type)}}) {
    given += rows * shape.d * size_of(type);
    if (shape.metric == Metric::cosine || is_widened(type, shape.d)) most += rows * shape.d * size_of(unit_type(type));
  }
  // A mask takes a copy of the points, and the inner product one with another column.
  if (shape.masked) most += shape.point_bytes();
  if (shape.metric == Metric::inner_product) most += shape.n * (shape.d + 1) * size_of(unit_type(shape.type));
  if (backend == Backend::cpu) return {.host_bytes = most};
  // Rows that would take over three quarters of the card are streamed, which a search cannot do.
  return {.host_bytes = cuda::most_pinned_bytes,
          .device_bytes = given + shape.neighbour_bytes() + std::max(most, given / 3)};
}

}  // namespace engine

std::vector<std::string> nearest_strategies(Backend backend) {
  std::vector<std::string> names;
  for (const engine::IndexStrategy& strategy : engine::index_table(backend)) names.emplace_back(strategy.name);
  return names;
}

}  // namespace kmbench
