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

Fit fit_problem(const Context& context, std::size_t p, std::span<const MatrixView> problems,
                const FitOptions& options) try {
  return fit(PreparedData(context, problems[p]), options_for(p, problems, options));
} catch (const Declined& error) {
  throw Declined(fmt::format("problem {}: {}", p + 1, error.what()));
} catch (const InputError& error) {
  throw InputError(fmt::format("problem {}: {}", p + 1, error.what()));
}

/// It stops at a problem that fails, and leaves that one to the whole context. There it either has the memory that a
/// lane lacked, or fails again, as the first in order.
void fit_side_by_side(ContextState& context, std::size_t count, std::span<const MatrixView> problems,
                      FitOptions options, std::span<std::optional<Fit>> fits) {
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
        fits[p] = fit_problem(lanes[lane], p, problems, options);
        ++solved;
      } catch (...) {
        if (!begun) cancelled = std::current_exception();
        next = problems.size();
      }
    }
  });
  if (cancelled) std::rethrow_exception(cancelled);
}

}  // namespace
}  // namespace engine

std::vector<Fit> fit_batch(const Context& context, std::span<const MatrixView> problems, const FitOptions& options) {
  if (problems.empty()) return {};
  engine::require_one_shape(problems);
  engine::ContextState& state = context.state();
  const engine::ContextState::Lock lock(state);
  const engine::TraceRange range("batch");
  const MatrixView& first = problems.front();
  // The shape borrows the strategy's name from these.
  const FitOptions first_options = engine::options_for(0, problems, options);
  const Shape shape =
      engine::validate_fit({nullptr, first.type, first.n, first.d}, first_options, state.threads(options.threads));
  state.report({});
  std::vector<std::optional<Fit>> fits(problems.size());
  if (const std::size_t count = engine::lane_count(state, shape, problems.size()); count > 1)
    engine::fit_side_by_side(state, count, problems, options, fits);
  std::vector<Fit> all;
  all.reserve(fits.size());
  for (std::optional<Fit>& own : fits) {
    if (!own) state.report({.problems = all.size()});
    all.push_back(own ? std::move(*own) : engine::fit_problem(context, all.size(), problems, options));
  }
  return all;
}

}  // namespace kmbench
