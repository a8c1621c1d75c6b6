// Many problems of one shape. Each is a `fit` of its own, on one of several contexts that run side by side: a thread
// each on the CPU, and a thread and a stream each on a GPU.
#include <fmt/core.h>

#include <atomic>
#include <thread>

#include "library/core/slices.hpp"
#include "library/core/trace.hpp"
#include "library/kmeans/fit.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench {
namespace engine {
namespace {

/// More streams than this gain nothing, and each holds pinned memory.
constexpr std::size_t most_gpu_lanes = 16;

void require_one_shape(std::span<const MatrixView> problems) {
  const MatrixView& first = problems.front();
  for (std::size_t p = 1; p < problems.size(); ++p) {
    const MatrixView& view = problems[p];
    if (view.n == first.n && view.d == first.d && view.type == first.type) continue;
    throw InputError(fmt::format("problem {} is {} x {} of {}, and problem 1 is {} x {} of {}; a batch has one shape",
                                 p + 1, view.n, view.d, name_of(view.type), first.n, first.d, name_of(first.type)));
  }
}

FitOptions options_for(std::size_t p, std::span<const MatrixView> problems, FitOptions options) {
  const auto own_part = [&](std::span<const double> all, std::size_t size) {
    return size > 0 && all.size() == size * problems.size() ? all.subspan(p * size, size) : all;
  };
  options.start = own_part(options.start, options.k * problems[p].d);
  options.weights = own_part(options.weights, problems[p].n);
  return options;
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
  std::function<FitOutput(std::size_t)> output_of;
  std::vector<std::optional<FitSummary>> summaries = std::vector<std::optional<FitSummary>>(problems.size());

  void solve(const Context& context, std::size_t p, const FitOptions& options) try {
    summaries[p] = fit(PreparedData(context, problems[p]), options_for(p, problems, options), output_of(p));
  } catch (const DataError& error) {
    Fault fault = error.fault();
    fault.problem = p;
    throw DataError(fault);
  } catch (const Declined& error) {
    throw Declined(fmt::format("problem {} of {}: {}", p + 1, problems.size(), error.what()));
  }
};

/// It stops at a problem that fails, and leaves that one to the whole context. There it either has the memory that a
/// lane lacked, or fails again, as the first in order.
void fit_side_by_side(ContextState& context, std::size_t count, Batch& batch, FitOptions options) {
  const std::span<const MatrixView> problems = batch.problems;
  const std::vector<Context> lanes = context.lanes(count);
  options.threads = 1;
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> solved = 0;
  std::exception_ptr cancelled;
  const std::thread::id caller = std::this_thread::get_id();
  for_slices(Team(static_cast<int>(count)), count, [&](std::size_t lane, std::size_t /*first*/, std::size_t /*last*/) {
    for (std::size_t p = next++; p < problems.size(); p = next++) {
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

/// Of one problem.
Shape validate_batch(const Context& context, std::span<const MatrixView> problems, const FitOptions& options) {
  require_one_shape(problems);
  const MatrixView& first = problems.front();
  Shape shape = validate_fit({nullptr, first.type, first.n, first.d}, options_for(0, problems, options),
                             context.state().threads(options.threads), 0, first.n);
  shape.strategy = options.strategy;
  return shape;
}

std::vector<FitSummary> solve_batch(const Context& context, const Shape& shape, Batch batch,
                                    const FitOptions& options) {
  ContextState& state = context.state();
  const ContextState::Lock lock(state);
  const TraceRange range("batch");
  state.report({});
  if (const std::size_t count = lane_count(state, shape, batch.problems.size()); count > 1)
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
  const Shape shape = engine::validate_batch(context, problems, options);
  if (output.labels.n != problems.size() * shape.n)
    throw InputError(
        fmt::format("the output has {} labels, and the batch {} points", output.labels.n, problems.size() * shape.n));
  if (output.centres == nullptr || output.labels.data == nullptr || output.counts == nullptr)
    throw InputError("one of the output's addresses is null");
  const auto output_of = [&](std::size_t p) {
    return FitOutput{output.centres + p * shape.k * shape.d, engine::rows_of(output.labels, p * shape.n, shape.n),
                     output.counts + p * shape.k, output.memory};
  };
  return engine::solve_batch(context, shape, {problems, output_of}, options);
}

std::vector<Fit> fit_batch(const Context& context, std::span<const MatrixView> problems, const FitOptions& options) {
  if (problems.empty()) return {};
  const Shape shape = engine::validate_batch(context, problems, options);
  std::vector<Fit> fits;
  while (fits.size() < problems.size()) fits.emplace_back(shape.n, shape.d, shape.k);
  std::vector<FitSummary> summaries =
      engine::solve_batch(context, shape, {problems, [&](std::size_t p) { return fits[p].output(); }}, options);
  for (std::size_t p = 0; p < fits.size(); ++p) static_cast<FitSummary&>(fits[p]) = std::move(summaries[p]);
  return fits;
}

}  // namespace kmbench
