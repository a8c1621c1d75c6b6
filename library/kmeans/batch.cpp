// Many problems of one width. A GPU fits small ones together (stack/). Each of the others is a `fit` of its own, on one
// of several contexts that run side by side: a thread each on the CPU, and a thread and a stream each on a GPU.
#include <fmt/core.h>

#include <atomic>
#include <thread>

#include <cstring>
#include "library/core/cuda/card.hpp"
#include "library/core/slices.hpp"
#include "library/core/trace.hpp"
#include "library/kmeans/fit.hpp"
#include "library/kmeans/stack/stack.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench {
namespace engine {
namespace {

/// More streams than this gain nothing, and each holds pinned memory.
constexpr std::size_t most_gpu_lanes = 16;

void require_one_width(std::span<const MatrixView> problems) {
  const auto other = std::ranges::find_if(problems, [&](const MatrixView& view) { return view.d != problems[0].d; });
  if (other != problems.end()) {
    throw InputError(fmt::format("problem {} has {} columns, and problem 1 has {}; a batch has one number of columns",
                                 other - problems.begin() + 1, other->d, problems[0].d));
  }
}

/// 1 if each problem should have the whole context in turn.
std::size_t lane_count(const ContextState& context, const Shape& shape, std::size_t problems) {
  const auto threads = static_cast<std::size_t>(shape.threads);
  const bool on_cpu = context.backend() == Backend::cpu;
  if (on_cpu && problems < threads) return 1;
  Shape own = shape;
  own.threads = 1;
  // A copy of the rows, their scaled copy, and as much again as the rounds take for the seeding.
  const std::size_t each =
      2 * (shape.n * shape.d * std::max<std::size_t>(size_of(shape.type), 4) + working_bytes(context.backend(), own));
  std::size_t lanes = std::min({problems, threads, on_cpu ? threads : most_gpu_lanes});
  while (lanes > 1 && !context.has_room(lanes * each, 0)) --lanes;
  return on_cpu && lanes < threads ? 1 : lanes;
}

/// The problems, and where each one's answer goes.
struct Batch {
  std::span<const MatrixView> problems;
  std::vector<std::size_t> first_rows{0};  ///< of each problem among all the rows, and then their number
  Shape largest{};
  FitOutput output{};
  std::vector<std::optional<FitSummary>> summaries;

  /// Throws InputError unless the options suit every problem's size.
  Batch(const Context& context, std::span<const MatrixView> views, const FitOptions& options)
      : problems(views), summaries(views.size()) {
    require_one_width(problems);
    for (const MatrixView& view : problems) first_rows.push_back(first_rows.back() + view.n);
    const auto shape_of = [&](std::size_t p) {
      const MatrixView& view = problems[p];
      return validate_fit({nullptr, view.type, view.n, view.d}, options_for(p, options),
                          context.state().threads(options.threads));
    };
    const auto [fewest, most] = std::ranges::minmax_element(problems, {}, &MatrixView::n);
    if (fewest->n == most->n) {
      largest = naming_problem<Declined>(0, [&] { return shape_of(0); });
    } else {
      for (const auto view : {fewest, most}) {
        const auto p = static_cast<std::size_t>(view - problems.begin());
        largest = naming_problem<InputError>(p, [&] { return shape_of(p); });
      }
    }
    largest.strategy = options.strategy;
  }

  void solve(const Context& context, std::size_t p, const FitOptions& options) {
    summaries[p] = naming_problem<Declined>(
        p, [&] { return fit(PreparedData(context, problems[p]), options_for(p, options), output_of(p)); });
  }

  [[nodiscard]] FitOutput output_of(std::size_t p) const {
    return {output.centres + p * largest.k * largest.d, rows_of(output.labels, first_rows[p], problems[p].n),
            output.counts + p * largest.k, output.memory,
            output.squared_distances != nullptr ? output.squared_distances + first_rows[p] : nullptr};
  }

  [[nodiscard]] std::size_t unsolved() const {
    return static_cast<std::size_t>(std::ranges::count(summaries, false, &std::optional<FitSummary>::has_value));
  }

 private:
  [[nodiscard]] FitOptions options_for(std::size_t p, FitOptions options) const {
    const std::size_t size = options.k * problems[p].d;
    if (size > 0 && options.start.size() == size * problems.size())
      options.start = options.start.subspan(p * size, size);
    if (options.weights.size() == first_rows.back())
      options.weights = options.weights.subspan(first_rows[p], problems[p].n);
    return options;
  }

  template <class Error, class Call>
  std::invoke_result_t<Call> naming_problem(std::size_t p, const Call& call) const try {
    return call();
  } catch (const DataError& error) {
    Fault fault = error.fault();
    fault.problem = p;
    throw DataError(fault);
  } catch (const Error& error) {
    throw Error(fmt::format("problem {} of {}: {}", p + 1, problems.size(), error.what()));
  }
};

/// It stops at a problem that fails, and leaves that one to the whole context. There it either has the memory that a
/// lane lacked, or fails again, as the first in order.
void fit_side_by_side(ContextState& context, std::size_t count, Batch& batch, FitOptions options) {
  const std::span<const MatrixView> problems = batch.problems;
  const std::vector<Context> lanes = context.lanes(count);
  options.threads = 1;
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> solved = problems.size() - batch.unsolved();
  std::exception_ptr cancelled;
  const std::thread::id caller = std::this_thread::get_id();
  for_slices(Team(static_cast<int>(count)), count, [&](std::size_t lane, std::size_t /*first*/, std::size_t /*last*/) {
    for (std::size_t p = next++; p < problems.size(); p = next++) {
      if (batch.summaries[p]) continue;
      bool begun = false;
      try {
        if (std::this_thread::get_id() == caller) context.report({.problems = solved});
        begun = true;
        batch.solve(lanes[lane], p, options);
        ++solved;
      } catch (...) {
        if (!begun) cancelled = std::current_exception();
        next = problems.size();
      }
    }
  });
  if (cancelled) std::rethrow_exception(cancelled);
}

std::vector<FitSummary> solve_batch(const Context& context, Batch& batch, const FitOptions& options) {
  ContextState& state = context.state();
  const ContextState::Lock lock(state);
  const TraceRange range("batch");
  state.report({});
  if constexpr (built_with_cuda) {
    if (state.backend() == Backend::cuda)
      gpu::fit_stacked(state, batch.problems, options, batch.largest.k, batch.output, batch.summaries);
  }
  if (const std::size_t count = lane_count(state, batch.largest, batch.unsolved()); count > 1)
    fit_side_by_side(state, count, batch, options);
  std::vector<FitSummary> all;
  for (std::size_t p = 0; p < batch.problems.size(); ++p) {
    if (!batch.summaries[p]) {
      state.report({.problems = p});
      batch.solve(context, p, options);
    }
    all.push_back(std::move(*batch.summaries[p]));
  }
  return all;
}

}  // namespace
}  // namespace engine

std::vector<FitSummary> fit_batch(const Context& context, std::span<const MatrixView> problems,
                                  const FitOptions& options, const FitOutput& output) {
  if (problems.empty()) return {};
  engine::Batch batch(context, problems, options);
  if (output.labels.n != batch.first_rows.back())
    throw InputError(
        fmt::format("the output has {} labels, and the batch {} points", output.labels.n, batch.first_rows.back()));
  if (output.centres == nullptr || output.labels.data == nullptr || output.counts == nullptr)
    throw InputError("one of the output's addresses is null");
  batch.output = output;
  return engine::solve_batch(context, batch, options);
}

std::vector<Fit> fit_batch(const Context& context, std::span<const MatrixView> problems, const FitOptions& options) {
  if (problems.empty()) return {};
  engine::Batch batch(context, problems, options);
  const std::size_t k = batch.largest.k;
  Fit all(batch.first_rows.back(), batch.largest.d, k * problems.size(), options.with_distances);
  batch.output = all.output();
  batch.output.labels.width = label_width(k);
  std::vector<FitSummary> summaries = engine::solve_batch(context, batch, options);
  std::vector<Fit> fits;
  for (std::size_t p = 0; p < problems.size(); ++p) {
    Fit& fit = fits.emplace_back(problems[p].n, problems[p].d, k, options.with_distances);
    static_cast<FitSummary&>(fit) = std::move(summaries[p]);
    const FitOutput from = batch.output_of(p);
    const FitOutput to = fit.output();
    std::copy_n(from.centres, k * problems[p].d, to.centres);
    std::copy_n(from.counts, k, to.counts);
    std::memcpy(to.labels.data, from.labels.data, to.labels.bytes());
    if (options.with_distances) std::copy_n(from.squared_distances, problems[p].n, to.squared_distances);
  }
  return fits;
}

}  // namespace kmbench
