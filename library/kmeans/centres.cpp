// Prepared centres label new points with no scan: their tables are made for any point within a wide radius, and the
// scorers notice one that lies beyond it or is not finite. Such a call, and one that another strategy suits better, is
// made as a fit of no rounds.
#include "library/kmeans/centres.hpp"

#include <fmt/core.h>

#include "library/core/trace.hpp"
#include "library/kmeans/passes.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench {
namespace engine {
namespace {

/// The radius, in widths of the centres' widest column.
constexpr double radius_widths = 256;

/// With up to four columns, so many pairs of a point and a centre repay sorting or counting the points.
constexpr std::size_t many_pairs(Backend backend) { return std::size_t{1} << (backend == Backend::cpu ? 17 : 28); }

}  // namespace

Centres::Centres(const Context& context, const Points& centres, Metric metric, Memory memory)
    : context_(context),
      kernels_(row_kernels(context.state(), context.state().threads())),
      k_(centres.n),
      d_(centres.d),
      options_{.max_iter = 0, .metric = metric},
      given_(working_centres(*kernels_, centres, memory, false)) {
  require_finite_start(*kernels_, points_of(given(), d_));
  scaled_ =
      metric == Metric::cosine ? working_centres(*kernels_, points_of(given(), d_), kernels_->memory(), true) : given_;
  reach_ = kernels_->scan({scaled_.get(), Element::float64, k_, d_});
  double widest = 0;
  double greatest = 0;
  for (const ColumnRange& column : reach_) {
    widest = std::max(widest, column.max - column.min);
    greatest = std::max({greatest, -column.min, column.max});
  }
  job_ = {&context.state(),
          kernels_.get(),
          {nullptr, Element::float64, 0, d_},
          k_,
          reach_,
          {static_cast<double*>(scaled_.get())}};
  // Whatever lies within the radius must be a valid point.
  if (greatest > 1e90) return;
  job_.radius = radius_widths * std::max({widest, 0x1p-20 * greatest, 0x1p-100});
  for (ColumnRange& column : reach_) column = {column.min - job_.radius, column.max + job_.radius, 1};
}

std::unique_ptr<Prepared> Centres::prepare(const MatrixView& view) {
  const int threads = kernels_->threads();
  validate_view(view, threads);
  if (view.d != d_) throw InputError(fmt::format("the points have {} columns, and the centres {}", view.d, d_));
  std::unique_ptr<Prepared> data = context_.state().prepare(view, threads);
  // Scaling would hide a value that is too large.
  if (options_.metric == Metric::cosine || view.is_sparse()) data->require(ValueRule::finite, threads);
  return data;
}

const sparse::Scorer& Centres::sparse_scorer() {
  if (!sparse_scorer_) sparse_scorer_.emplace(job_.host_centres(), d_, kernels_->threads());
  return *sparse_scorer_;
}

/// Returns false if it leaves the points to a fit. The labels are in the backend's memory.
bool Centres::label_quickly(JobRows& rows, const Labels& labels) {
  if (rows.sparse() != nullptr) {
    sparse_scorer().label(*rows.sparse(), labels);
    return true;
  }
  const Backend backend = context_.backend();
  const Points& points = rows.shape();
  if (job_.radius == 0 || (d_ <= 4 && points.n * k_ > many_pairs(backend))) return false;
  if (!rows.fits_whole(working_bytes(backend, {points.n, d_, k_, points.type, false, rows.threads()}))) return false;
  if (!lloyd_ || job_.points.type != points.type) lloyd_ = std::make_unique<Lloyd>(job_, Lloyd::Whole{});
  job_.points = rows.whole();
  job_.labels = labels;
  try {
    return lloyd_->label_again();
  } catch (...) {
    lloyd_.reset();
    throw;
  }
}

void Centres::predict(const MatrixView& view, const Labels& labels, Memory memory) {
  const TraceRange range("predict");
  context_.state().require_place(labels.data, memory, "the labels");
  const std::unique_ptr<Prepared> data = prepare(view);
  JobRows rows(context_.state(), *data, {}, options_.metric, kernels_->threads());
  const Buffer room =
      memory == kernels_->memory() || data->is_streamed() ? nullptr : kernels_->allocate(view.n * label_width(k_));
  const Labels own = room ? Labels{room.get(), label_width(k_), view.n} : labels;
  if (label_quickly(rows, own)) return deliver_labels(*kernels_, own, kernels_->memory(), labels, memory);
  data->require(ValueRule::finite, rows.threads());
  Run run(rows, options_, given(), kernels_->memory());
  run.solve();
  run.deliver({.labels = labels, .memory = memory});
  kernels_->wait();
}

double Centres::inertia(const MatrixView& view, const Weights& weights) {
  const TraceRange range("score");
  const std::unique_ptr<Prepared> data = prepare(view);
  if (!weights.values.empty()) context_.state().require_place(weights.values.data(), weights.memory, "the weights");
  require_weight_count(weights.values, view.n);
  JobRows rows(context_.state(), *data, weights, options_.metric, kernels_->threads());
  rows.weight_range();
  if (!data->is_streamed()) {
    const Buffer room = kernels_->allocate(view.n * label_width(k_));
    const Labels labels{room.get(), label_width(k_), view.n};
    if (label_quickly(rows, labels)) return inertia_of(rows, job_.state.centres, k_, labels, kernels_->memory());
  }
  data->require(ValueRule::finite, rows.threads());
  Run run(rows, options_, given(), kernels_->memory());
  run.solve();
  return run.inertia();
}

template <class Real>
Buffer Centres::make_table(DistanceTable& table) {
  const std::span<const double> centres = job_.host_centres();
  const std::size_t squares_at = table.padded_d();
  const std::size_t panels_at = squares_at + table.padded_k();
  std::vector<Real> values(panels_at + table.padded_k() * table.padded_d());
  std::ranges::copy(middle_of(centres, d_), values.begin());
  for (std::size_t j = 0; j < k_; ++j) {
    double squares = 0;
    for (std::size_t c = 0; c < d_; ++c) {
      const auto shifted = static_cast<Real>(centres[j * d_ + c] - values[c]);
      values[panels_at + table.at(j, c)] = -2 * shifted;
      squares += static_cast<double>(shifted) * shifted;
    }
    values[squares_at + j] = static_cast<Real>(squares);
  }
  Buffer memory = kernels_->allocate(values.size() * sizeof(Real));
  kernels_->upload(memory.get(), values.data(), values.size() * sizeof(Real));
  table.offsets = memory.get();
  table.squares = static_cast<const Real*>(memory.get()) + squares_at;
  table.panels = static_cast<const Real*>(memory.get()) + panels_at;
  return memory;
}

const DistanceTable& Centres::table_in(Element type) {
  Table& table = tables_.at(type == Element::float32 ? 0 : 1);
  if (!table.memory) {
    table.view = {type, k_, d_, options_.metric == Metric::cosine, job_.state.centres};
    table.memory = type == Element::float32 ? make_table<float>(table.view) : make_table<double>(table.view);
  }
  return table.view;
}

void Centres::transform(const MatrixView& view, void* distances, Element type, Memory memory) {
  const TraceRange range("transform");
  if (view.type == Element::float64 && type != view.type) throw InputError("float64 points need float64 distances");
  context_.state().require_place(distances, memory, "the distances");
  const std::unique_ptr<Prepared> data = prepare(view);
  JobRows rows(context_.state(), *data, {}, options_.metric, kernels_->threads());
  if (rows.sparse() != nullptr) return sparse_scorer().transform(*rows.sparse(), distances, type);
  const DistanceTable& table = table_in(type);
  // A piece may be copied to the table's type, and its distances may wait for the bus.
  const bool in_place = memory == kernels_->memory();
  const bool as_is = in_place && view.type == type && !rows.is_cosine();
  const std::size_t most_rows = as_is ? view.n : (std::size_t{1} << 24) / (d_ + (in_place ? 0 : k_)) + 128;
  rows.for_each_piece(most_rows, [&](std::size_t first, const Points& points) {
    void* to = static_cast<std::byte*>(distances) + first * k_ * size_of(type);
    const std::size_t bytes = points.n * k_ * size_of(type);
    const Buffer room = in_place ? nullptr : kernels_->allocate(bytes);
    if (!kernels_->transform(points, table, in_place ? to : room.get()))
      data->require(ValueRule::finite, rows.threads());
    if (!in_place) kernels_->download(to, room.get(), bytes);
  });
}

}  // namespace engine

PreparedCentres::PreparedCentres(const Context& context, std::span<const double> centres, std::size_t d, Metric metric,
                                 Memory memory) {
  if (d == 0 || centres.empty() || centres.size() % d != 0) {
    throw InputError(
        fmt::format("the start holds {} values, which is not one or more centres of {} columns", centres.size(), d));
  }
  engine::validate_metric(metric);
  if (const std::string reason = kmeans_needs(context.backend(), {1, d, centres.size() / d}).declined; !reason.empty())
    throw Declined(reason);
  const engine::ContextState::Lock lock(context.state());
  context.state().require_place(centres.data(), memory, "the centres");
  const auto release = [context](const engine::Centres* own) {
    const engine::ContextState::Lock held(context.state());
    delete own;
  };
  state_ = {new engine::Centres(context, points_of(centres, d), metric, memory), release};
}

void PreparedCentres::predict(const MatrixView& points, std::uint32_t* labels, Memory memory) const {
  const engine::ContextState::Lock lock(state_->context().state());
  state_->predict(points, {labels, sizeof *labels, points.n}, memory);
}

void PreparedCentres::transform(const MatrixView& points, float* distances, Memory memory) const {
  const engine::ContextState::Lock lock(state_->context().state());
  state_->transform(points, distances, Element::float32, memory);
}

void PreparedCentres::transform(const MatrixView& points, double* distances, Memory memory) const {
  const engine::ContextState::Lock lock(state_->context().state());
  state_->transform(points, distances, Element::float64, memory);
}

double PreparedCentres::inertia(const MatrixView& points, std::span<const double> weights, Memory memory) const {
  const engine::ContextState::Lock lock(state_->context().state());
  return state_->inertia(points, {weights, memory});
}

std::vector<std::uint32_t> predict(const PreparedData& data, std::span<const double> centres, Metric metric) {
  engine::ContextState& context = data.context().state();
  const engine::ContextState::Lock lock(context);
  const engine::TraceRange range("predict");
  const Points& points = data.state().points();
  if (centres.empty()) throw InputError("the start holds 0 values, which is not one or more centres");
  const FitOptions options{.start = centres, .max_iter = 0, .metric = metric};
  engine::validate_fit(points, options, context.threads());
  engine::JobRows rows(context, data.state(), {}, metric, context.threads());
  engine::Run run(rows, options, centres, Memory::host);
  run.solve();
  std::vector<std::uint32_t> labels(points.n);
  run.deliver({.labels = {labels.data(), sizeof labels[0], points.n}});
  return labels;
}

}  // namespace kmbench
