// The search, fed by the caller. A stream may be in any order, so no average forgets with time: a cluster whose rows
// have stopped coming keeps its place and its worth. Each call rounds its rows and the centres in a frame of its own.
#include <fmt/core.h>

#include "library/core/trace.hpp"
#include "library/kmeans/fit.hpp"
#include "library/kmeans/passes.hpp"
#include "library/kmeans/search/search.hpp"
#include "library/kmeans/search/searcher.hpp"
#include "library/kmeans/start.hpp"

namespace kmbench {
namespace engine {
namespace {

static_assert(MiniBatchHistory::extra_columns == search::standing_columns);

/// The share that so many new rows get of an average.
double share_of(double rows, double seen) { return rows / (rows + seen); }

/// A centre's first rows were assigned while the centres were poor, so its later ones count for more in its mean.
constexpr float inertness = 0.5F;

/// The arrays are in the backend's memory.
struct Model {
  std::size_t k;
  double* centres;
  double* history;
  std::uint64_t rows_seen;
  double greatest_weight;
};

std::vector<ColumnRange> ranges_with(JobRows& rows, const Model& model) {
  std::vector<ColumnRange> columns = rows.kernels().scan({model.centres, Element::float64, model.k, rows.shape().d});
  for (std::size_t c = 0; c < columns.size(); ++c) columns[c].merge(rows.columns()[c]);
  return columns;
}

/// Returns false, and changes nothing, if int8 is too coarse for the batch.
bool search_batch(JobRows& rows, const Model& model, std::uint64_t seed, bool moves) {
  const std::size_t k = model.k;
  const std::size_t n = rows.all_rows();
  const std::size_t d = rows.shape().d;
  if (rows.sparse() != nullptr || !search::can_take(d, k)) return false;
  RowKernels& kernels = rows.kernels();
  const Points centres{model.centres, Element::float64, k, d};
  const std::vector<ColumnRange> columns = ranges_with(rows, model);
  std::vector<double> some(std::min(k, search::middle_rows) * d);
  kernels.download(some.data(), model.centres, some.size() * sizeof(double));
  const std::size_t steps = search::steps_for(n, 2 * k, 16);
  search::Searcher searcher(rows, {k, search::middle_of(some, d), columns, steps, false, model.greatest_weight});
  searcher.load(centres, model.history);
  Random random(seed, model.rows_seen);
  searcher.deal(random);
  const double each = static_cast<double>(n) / static_cast<double>(steps);
  for (std::size_t step = 0; step < steps; ++step) {
    const double seen = static_cast<double>(model.rows_seen) + each * static_cast<double>(step);
    const double share = share_of(each, seen);
    const auto keep = static_cast<float>(1 - share);
    const auto take = static_cast<float>(share / each);
    const auto number = static_cast<std::int32_t>(step + 1);
    searcher.step(step, {.number = number,
                         .audits = true,
                         .keep = {keep, keep},
                         .take = take,
                         .least_share = static_cast<float>(share),
                         .most_share = 0,
                         .unit = static_cast<float>(1 / each),
                         .one_row = take,
                         .first_outlier = take,
                         .more_rows = take,
                         .inertness = inertness});
    // Each move has to settle, so they become as rare as the averages are slow, but for those that gain very much.
    const double expected = share * static_cast<double>(k) / 12;
    const bool is_due = random.uniform() < expected;
    if (moves && seen > 8 * static_cast<double>(k))
      searcher.move(number, static_cast<std::size_t>(static_cast<double>(k) / std::max(expected, 1.0)),
                    is_due ? 1.5F : 6, random);
  }
  if (!searcher.outcome().is_resolved) return false;
  searcher.store(model.centres, model.history);
  return true;
}

/// The same running means from the contract's own labels and sums, with no moves.
void average_batch(JobRows& rows, const Model& model) {
  RowKernels& kernels = rows.kernels();
  const std::size_t k = model.k;
  const std::size_t d = rows.shape().d;
  const std::size_t width = d + search::standing_columns;
  const SumLayout layout(rows.columns(), rows.all_rows(), rows.weight_range());
  std::vector<std::int64_t> sums(k * layout.stride());
  const Buffer totals = kernels.zeros(sums.size() * sizeof sums[0]);
  const Buffer scaled =
      working_centres(kernels, {model.centres, Element::float64, k, d}, kernels.memory(), rows.is_cosine());
  label_pieces(rows, static_cast<const double*>(scaled.get()), k, {}, {}, [&](const LabelledPiece& piece) {
    add_piece(rows, piece, layout, k, static_cast<std::uint64_t*>(totals.get()));
  });
  if (rows.ranks() != nullptr)
    add_across(*rows.ranks(), kernels, static_cast<std::uint64_t*>(totals.get()), sums.size());
  std::vector<double> centres(k * d);
  std::vector<double> history(k * width);
  kernels.download(sums.data(), totals.get(), sums.size() * sizeof sums[0]);
  kernels.download(centres.data(), model.centres, centres.size() * sizeof(double));
  kernels.download(history.data(), model.history, history.size() * sizeof(double));
  const auto n = static_cast<double>(rows.all_rows());
  const double share = share_of(n, static_cast<double>(model.rows_seen));
  // Without the second distances, the rows are taken to be worth the most that they can be.
  double reach = 0;
  for (const ColumnRange& column : ranges_with(rows, model))
    reach += (column.max - column.min) * (column.max - column.min);
  std::vector<double> moved(d);
  for (std::size_t j = 0; j < k; ++j) {
    const std::int64_t* own = &sums[j * layout.stride()];
    const double mass = layout.mass(own);
    const double added = mass / (layout.is_weighted() ? weight_scale : 1) * share / n;
    const double old = search::add_unseen(&history[j * width], share, added, reach);
    for (std::size_t c = 0; c < d && added > 0; ++c) {
      const double centre = centres[j * d + c];
      moved[c] = centre + (layout.mean(own + c, layout.bases[c], mass) - centre) * (added / (added + inertness * old));
    }
    // A mean of zeros has no direction.
    if (added > 0 && (!rows.is_cosine() || std::ranges::any_of(moved, [](double value) { return value != 0; })))
      std::ranges::copy(moved, &centres[j * d]);
  }
  kernels.upload(model.centres, centres.data(), centres.size() * sizeof(double));
  kernels.upload(model.history, history.data(), history.size() * sizeof(double));
}

}  // namespace

FitSummary partial_fit_shard(const PreparedData& batch, const FitOptions& options, MiniBatchHistory& history,
                             const FitOutput& output, Shards* ranks) {
  ContextState& context = batch.context().state();
  const ContextState::Lock lock(context);
  const TraceRange range("partial fit");
  const Points& points = batch.state().points();
  if (options.integer_centroids)
    throw InputError("running means cannot be whole numbers; leave out the integer centroids");
  if (options.bounds_sizes()) throw InputError("a stream's clusters have no bounds on their size; leave those out");
  FitOptions labelling = options;
  labelling.max_iter = 0;
  labelling.restarts = 1;
  const Shape shape = validate_fit(points, labelling, context.threads(options.threads), ranks);
  const std::size_t size = shape.k * (shape.d + MiniBatchHistory::extra_columns);
  if (history.values.size() != size)
    throw InputError(fmt::format("the history holds {} values; for k = {} and d = {} it needs {}",
                                 history.values.size(), shape.k, shape.d, size));
  context.require_place(history.values.data(), history.memory, "the history's values");
  require_places(context, options, output, shape, output.labels.data != nullptr);
  JobRows rows(context, batch.state(), {options.weights, options.weights_memory}, options.metric, shape.threads, ranks);
  RowKernels& kernels = rows.kernels();
  if (rows.sparse() != nullptr) require_sparse_fit(rows, options, shape.k);

  const Start start = start_of(rows, labelling, 0);
  const Buffer centres = working_centres(kernels, points_of(start.view(), shape.d), start.memory, rows.is_cosine());
  const auto values =
      std::const_pointer_cast<void>(kernels.share(history.values.data(), history.values.size_bytes(), history.memory));
  const Model model{shape.k, static_cast<double*>(centres.get()), static_cast<double*>(values.get()), history.rows_seen,
                    std::max(history.greatest_weight, rows.is_weighted() ? rows.weight_range()->max : 1)};
  if (!search_batch(rows, model, options.seed, history.moves)) average_batch(rows, model);

  FitSummary summary{.implementation = implementation_name(context.backend())};
  if (output.labels.data != nullptr) {
    Run run(rows, labelling, {model.centres, shape.k * shape.d}, kernels.memory(), output);
    const Progress progress = run.solve();
    summary = run.finish(progress, run.inertia(), output);
  } else {
    const Points made{model.centres, Element::float64, shape.k, shape.d};
    const Buffer scaled = rows.is_cosine() ? working_centres(kernels, made, kernels.memory(), true) : centres;
    kernels.copy(output.centres, output.memory, scaled.get(), kernels.memory(), made.bytes());
  }
  if (!start.notice.empty()) summary.notices.push_back(start.notice);
  if (history.memory != kernels.memory())
    kernels.copy(history.values.data(), history.memory, values.get(), kernels.memory(), history.values.size_bytes());
  kernels.wait();
  history.rows_seen += rows.all_rows();
  history.greatest_weight = model.greatest_weight;
  return summary;
}

}  // namespace engine

FitSummary partial_fit(const PreparedData& batch, const FitOptions& options, MiniBatchHistory& history,
                       const FitOutput& output) {
  return engine::partial_fit_shard(batch, options, history, output, nullptr);
}

}  // namespace kmbench
