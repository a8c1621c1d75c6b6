#include "library/kmeans/strategy.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "kmbench/engine.hpp"
#include "library/core/cuda/card.hpp"
#include "library/core/slices.hpp"
#include "library/core/trace.hpp"
#include "library/core/unit_length.hpp"
#include "library/kmeans/job.hpp"
#include "library/kmeans/widening.hpp"

namespace kmbench {
namespace engine {
namespace {

std::string does_not_apply(const Strategy& strategy) {
  return fmt::format("the strategy {} does not apply: it is for {}", strategy.name, strategy.takes);
}

/// Empty unless the shape forces a strategy that cannot take it.
std::string why_not_forced(Backend backend, const Shape& shape) {
  if (shape.strategy.empty()) return {};
  std::string names;
  for (const Strategy& strategy : strategy_table(backend)) {
    if (strategy.name == shape.strategy)
      return strategy.applies(shape) == Applies::never ? does_not_apply(strategy) : "";
    names += fmt::format("{}{}", names.empty() ? "" : ", ", strategy.name);
  }
  return fmt::format("there is no strategy \"{}\" on the {}; choose one of {}", shape.strategy,
                     backend == Backend::cpu ? "CPU" : "GPU", names);
}

bool is_tried(const Strategy& strategy, const Shape& shape) {
  return shape.strategy.empty() ? strategy.applies(shape) >= Applies::perhaps : strategy.name == shape.strategy;
}

/// On a GPU: the answer and the weights, and a table of means if an option needs one.
std::size_t device_answer_bytes(const Shape& shape) {
  const bool plain = !shape.weighted && shape.metric == Metric::euclidean && shape.empty == EmptyClusters::keep;
  return shape.label_bytes() + (plain ? 1 : 2) * shape.centre_bytes() + (shape.weighted ? shape.n * sizeof(double) : 0);
}

Needs needs_as_given(Backend backend, const Shape& shape) {
  if (backend == Backend::cuda && shape.d > cuda::max_columns) return {cuda::too_many_columns};
  if (std::string reason = why_not_forced(backend, shape); !reason.empty()) return {std::move(reason)};
  std::size_t least = SIZE_MAX;
  std::size_t most = 0;
  for (const Strategy& strategy : strategy_table(backend)) {
    if (!is_tried(strategy, shape) || (strategy.gives_way && shape.strategy.empty())) continue;
    least = std::min(least, strategy.bytes(shape, 1));
    most = std::max(most, strategy.bytes(shape, worst_limb_count(shape.type, shape.n, shape.weighted)));
    if (strategy.applies(shape) == Applies::surely) break;
  }
  if (backend == Backend::cpu) return {.host_bytes = most, .least_host_bytes = least};
  return {.host_bytes = cuda::most_pinned_bytes,
          .device_bytes = shape.point_bytes() + device_answer_bytes(shape) + most};
}

}  // namespace

std::span<const Strategy> strategy_table(Backend backend) {
  if (backend == Backend::cpu) return cpu::strategy_table();
  if constexpr (built_with_cuda) return gpu::strategy_table();
  return {};
}

Needs kmeans_needs(Backend backend, const Shape& shape) {
  if (shape.metric == Metric::cosine || is_widened(shape.type, shape.d))
    return needs_with_copy(needs_as_given, backend, shape, unit_type(shape.type));
  return needs_as_given(backend, shape);
}

std::size_t working_bytes(Backend backend, const Shape& shape) {
  const std::size_t limbs = (is_whole(shape.type) ? 1 : 3) + (shape.weighted ? 2 : 0);
  std::size_t most = 0;
  for (const Strategy& strategy : strategy_table(backend)) {
    if (!is_tried(strategy, shape)) continue;
    most = std::max(most, strategy.bytes(shape, limbs));
    if (strategy.applies(shape) == Applies::surely) break;
  }
  return backend == Backend::cpu ? most : most + device_answer_bytes(shape);
}

std::string run_strategies(Backend backend, Job& job, KMeansAnswer& answer) {
  if (const std::string reason = why_not_forced(backend, shape_of(job)); !reason.empty()) throw Declined(reason);
  if (backend == Backend::cpu) {
    const std::size_t work = job.points.n * (job.points.d + 4) * (job.k() + 16);
    job.threads = static_cast<int>(Team(job.threads, work, 400'000).parts);
  }
  std::string used;
  for (const Strategy& strategy : strategy_table(backend)) {
    if (!is_tried(strategy, shape_of(job))) continue;
    const TraceRange range(strategy.name);
    const int before = answer.iterations;
    if (strategy.run(job, answer)) return used + strategy.name;
    if (answer.iterations > before) {
      used.append(strategy.name).append("+");
    } else if (job.is_forced()) {
      throw Declined(does_not_apply(strategy));
    }
    job.strategy = {};
  }
  throw std::logic_error("no strategy took the job");
}

}  // namespace engine

std::vector<std::string> strategies(Backend backend, int gpu) {
  const int architecture = backend == Backend::cuda ? cuda::describe_card(gpu).architecture : 0;
  std::vector<std::string> names;
  for (const engine::Strategy& strategy : engine::strategy_table(backend)) {
    if (strategy.least_architecture <= architecture) names.emplace_back(strategy.name);
  }
  return names;
}

}  // namespace kmbench
