#include "library/kmeans/fit.hpp"

#include <fmt/core.h>

#include "library/core/trace.hpp"
#include "library/kmeans/passes.hpp"
#include "library/kmeans/start.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench {
namespace engine {
namespace {

bool needs_chunks(JobRows& rows, Shape shape) {
  if (rows.sparse() != nullptr) return false;
  shape.threads = rows.threads();
  const bool chunked = !rows.fits_whole(working_bytes(rows.context().backend(), shape));
  // Ranks decline a forced strategy together, which they do in another way in chunks.
  return rows.ranks() != nullptr && !shape.strategy.empty() ? rows.ranks()->any(chunked) : chunked;
}

}  // namespace

Start start_of(JobRows& rows, const FitOptions& options, int restart) {
  if (options.start.empty()) {
    const TraceRange range("start");
    return choose_start(rows, StartRequest::of(options, restart), [&] { rows.context().report({restart, 0}); });
  }
  if (options.start_memory == Memory::device)
    require_finite_start(rows.kernels(), points_of(options.start, rows.shape().d));
  return {{}, {}, options.start, options.start_memory};
}

int restarts_of(const FitOptions& options) {
  return !options.start.empty() || start_named(options.init) == StartMethod::first ? 1 : options.restarts;
}

Buffer working_centres(RowKernels& kernels, const Points& centres, Memory memory, bool cosine) {
  Buffer made = kernels.allocate(centres.bytes());
  if (!cosine) {
    kernels.copy(made.get(), kernels.memory(), centres.data, memory, centres.bytes());
    return made;
  }
  const SharedInput given = kernels.share(centres.data, centres.bytes(), memory);
  const std::size_t zeros = kernels.scale_rows({given.get(), centres.type, centres.n, centres.d}, made.get());
  if (zeros < centres.n) throw DataError({Fault::Kind::zero_row, Input::start, zeros});
  return made;
}

// Labels cross the bus at their narrowest.
void deliver_labels(RowKernels& kernels, const Labels& labels, Memory from, const Labels& output, Memory to) {
  if (labels.data == output.data) return;
  if (labels.width == output.width) return kernels.copy(output.data, to, labels.data, from, labels.bytes());
  const std::unique_ptr<RowKernels> host = to == kernels.memory() ? nullptr : cpu::row_kernels(kernels.threads());
  RowKernels& target = host ? *host : kernels;
  const Buffer moved = from == to ? nullptr : target.allocate(labels.bytes());
  if (moved) kernels.copy(moved.get(), to, labels.data, from, labels.bytes());
  target.convert({moved ? moved.get() : labels.data, labels.width, labels.n}, output);
}

std::vector<std::string> notices_of(int max_iter, bool converged, std::span<const std::size_t> sizes) {
  std::vector<std::string> all;
  if (max_iter == 0) return all;
  if (const auto empty = std::ranges::count(sizes, 0U); empty > 0)
    all.push_back(fmt::format("{} of the {} clusters {} empty", empty, sizes.size(), empty == 1 ? "is" : "are"));
  if (!converged) all.push_back(fmt::format("stopped at the limit of {} rounds, not converged", max_iter));
  return all;
}

Run::Run(JobRows& rows, const FitOptions& options, std::span<const double> start, Memory start_memory,
         const FitOutput& output, std::optional<int> restart)
    : rows_(rows),
      options_(options),
      whole_{&rows, restart},
      job_{&rows.context(), &rows.kernels(), rows.shape(), start.size() / rows.shape().d} {
  job_.strategy = options.strategy;
  job_.is_shard = rows.ranks() != nullptr;
  Shape shape = job_.shape();
  shape.weighted = rows.is_weighted();
  shape.metric = options.metric;
  whole_.bounds = {options.size_min, options.size_max > 0 ? options.size_max : SIZE_MAX};
  whole_.in_chunks = !options.bounds_sizes() && needs_chunks(rows, shape);
  if (whole_.in_chunks) require_room(rows, start.size_bytes() * (rows.is_cosine() ? 2 : 1));
  centres_ = working_centres(rows.kernels(), points_of(start, shape.d), start_memory, rows.is_cosine());
  job_.state.centres = static_cast<double*>(centres_.get());
  if (start_memory == Memory::host && !rows.is_cosine()) job_.known_centres = start;
  place_labels(output);
  if (!whole_.in_chunks) weights_ = rows.weights_of(0, shape.n);
}

void Run::place_labels(const FitOutput& output) {
  labels_memory_ = whole_.in_chunks ? Memory::host : rows_.kernels().memory();
  job_.labels = {output.labels.data, label_width(job_.k), job_.points.n};
  // The GPU's kernels store labels 16 bytes at a time.
  const bool is_aligned =
      reinterpret_cast<std::uintptr_t>(output.labels.data) % 32 == 0 || output.memory == Memory::host;
  if (output.labels.data != nullptr && output.memory == labels_memory_ && output.labels.width == job_.labels.width &&
      is_aligned)
    return;
  const std::size_t bytes = job_.labels.bytes();
  labels_ = whole_.in_chunks ? cpu::row_kernels(1)->allocate(bytes) : rows_.kernels().allocate(bytes);
  job_.labels.data = labels_.get();
}

Progress Run::solve() {
  whole_.restart ? rows_.context().report({*whole_.restart, 0}) : check_stop();
  job_.columns = rows_.columns();
  const ColumnRange* weight_range = rows_.weight_range();
  job_.rules = Rules::of(options_, [&] { return mean_variance(rows_); });
  std::optional<SumLayout> layout;
  if (options_.max_iter > 0) job_.layout = &layout.emplace(job_.columns, rows_.all_rows(), weight_range);
  // The strategies multiply weights and values in float64.
  const bool is_dense = rows_.sparse() == nullptr;
  if (is_dense && layout && layout->has_tiny_products && !std::exchange(whole_.in_chunks, true)) place_labels({});
  if (is_dense && !whole_.in_chunks) job_.points = rows_.whole();
  job_.weights = weights_.get();
  Lloyd lloyd(job_, whole_);
  const Progress progress = lloyd.run();
  strategy_ = lloyd.strategy();
  return progress;
}

double Run::inertia() const { return inertia_of(rows_, job_.state.centres, job_.k, job_.labels, labels_memory_); }

std::vector<std::size_t> Run::counts(bool weighed) const {
  std::vector<std::size_t> counts =
      labels_memory_ == Memory::host
          ? count_rows(job_.labels, weighed ? rows_.weights() : std::span<const double>(), job_.k, rows_.threads())
          : rows_.kernels().count(job_.labels, weighed ? job_.weights : nullptr, job_.k);
  if (rows_.ranks() != nullptr) rows_.ranks()->add(std::span<std::uint64_t>(counts));
  return counts;
}

void Run::deliver(const FitOutput& output) const {
  RowKernels& kernels = rows_.kernels();
  if (output.centres != nullptr)
    kernels.copy(output.centres, output.memory, centres_.get(), kernels.memory(),
                 job_.k * job_.points.d * sizeof(double));
  if (output.labels.data != nullptr) deliver_labels(kernels, job_.labels, labels_memory_, output.labels, output.memory);
  if (output.squared_distances != nullptr)
    measure_rows(rows_, job_.state.centres, job_.k, job_.labels, labels_memory_, output.squared_distances,
                 output.memory);
}

FitSummary Run::finish(const Progress& progress, double inertia, const FitOutput& output) const {
  deliver(output);
  const std::vector<std::size_t> sizes = counts(false);
  rows_.kernels().copy(output.counts, output.memory, sizes.data(), Memory::host, sizes.size() * sizeof sizes[0]);
  return summary_of(options_, rows_.context().backend(), progress, inertia, sizes,
                    rows_.has_weightless_rows() ? counts(true) : sizes, strategy_);
}

FitSummary summary_of(const FitOptions& options, Backend backend, const Progress& progress, double inertia,
                      std::span<const std::size_t> sizes, std::span<const std::size_t> weighed_sizes,
                      std::string strategy) {
  FitSummary made{progress.rounds,
                  progress.converged,
                  inertia,
                  static_cast<std::size_t>(std::ranges::count(sizes, 0U)),
                  notices_of(options.max_iter, progress.converged, weighed_sizes),
                  implementation_name(backend),
                  std::move(strategy)};
  if (restarts_of(options) < options.restarts) made.notices.emplace_back(ran_once_notice);
  return made;
}

FitSummary fit_shard(const PreparedData& data, const FitOptions& options, const FitOutput& output, Shards* ranks) {
  ContextState& context = data.context().state();
  const ContextState::Lock lock(context);
  const TraceRange range("fit");
  Prepared& prepared = data.state();
  const Points& points = prepared.points();
  const Shape shape = validate_fit(points, options, context.threads(options.threads), ranks);
  // Before a start is chosen, which can take seconds.
  if (const std::string reason = kmeans_needs(context.backend(), shape).declined; !reason.empty())
    throw Declined(reason);
  require_places(context, options, output, shape);
  if (options.integer_centroids) prepared.require(ValueRule::whole, shape.threads);
  JobRows rows(context, prepared, {options.weights, options.weights_memory}, options.metric, shape.threads, ranks);
  if (rows.sparse() != nullptr) require_sparse_fit(rows, options, shape.k);
  if (options.bounds_sizes()) require_bounded_fit(rows);

  FitSummary best;
  for (int restart = 0; restart < restarts_of(options); ++restart) {
    const Start start = start_of(rows, options, restart);
    Run run(rows, options, start.view(), start.memory, restart == 0 ? output : FitOutput(), restart);
    const Progress progress = run.solve();
    const double inertia = run.inertia();
    if (restart > 0 && best.inertia <= inertia) continue;
    best = run.finish(progress, inertia, output);
    if (!start.notice.empty()) best.notices.insert(best.notices.begin(), start.notice);
    if (start.is_optimal) break;
  }
  rows.kernels().wait();
  return best;
}

}  // namespace engine

Shape check_fit(const Points& points, const FitOptions& options) {
  return engine::validate_fit(points, options, engine::threads_for(options.threads));
}

FitSummary fit(const PreparedData& data, const FitOptions& options, const FitOutput& output) {
  const std::string name = engine::implementation_name(data.context().backend());
  if (!options.implementation.empty() && options.implementation != name) {
    throw InputError(fmt::format("the data's context runs {}, and not {}; leave `implementation` empty", name,
                                 options.implementation));
  }
  return engine::fit_shard(data, options, output, nullptr);
}

Fit fit(const PreparedData& data, const FitOptions& options) {
  const Points& points = data.state().points();
  // The fit refuses a k that is too large for this.
  Fit result(points.n, points.d,
             options.start.empty() ? std::min(options.k, points.n) : options.start.size() / points.d,
             options.with_distances);
  static_cast<FitSummary&>(result) = fit(data, options, result.output());
  return result;
}

}  // namespace kmbench
