#include "library/kmeans/strategy.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "kmbench/engine.hpp"
#include "library/core/cuda/card.hpp"
#include "library/core/unit_length.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench {
namespace engine {
namespace {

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

/// On a GPU: the answer and the weights.
std::size_t device_answer_bytes(const Shape& shape) {
  return shape.label_bytes() + shape.centre_bytes() + (shape.weighted ? shape.n * sizeof(double) : 0);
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

std::string does_not_apply(const Strategy& strategy) {
  return fmt::format("the strategy {} does not apply: it is for {}", strategy.name, strategy.takes);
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

const Strategy* next_strategy(Backend backend, const Shape& shape, const Strategy* last) {
  if (const std::string reason = why_not_forced(backend, shape); !reason.empty()) throw Declined(reason);
  for (const Strategy& strategy : strategy_table(backend)) {
    if ((last == nullptr || &strategy > last) && is_tried(strategy, shape)) return &strategy;
  }
  throw std::logic_error("no strategy took the job");
}

}  // namespace engine

Needs kmeans_needs(Backend backend, const Shape& shape) {
  if (!engine::is_converted(shape.type, shape.d, shape.metric == Metric::cosine))
    return engine::needs_as_given(backend, shape);
  // The strategies get a copy of the points in another type, and there must be room for both.
  Shape wide = shape;
  wide.type = engine::unit_type(shape.type);
  Needs needs = engine::needs_as_given(backend, wide);
  if (backend == Backend::cuda) {
    needs.device_bytes += shape.point_bytes();
  } else {
    needs.host_bytes += wide.point_bytes();
    if (needs.least_host_bytes) *needs.least_host_bytes += wide.point_bytes();
  }
  return needs;
}

std::vector<std::string> strategies(Backend backend, int gpu) {
  const int architecture = backend == Backend::cuda ? cuda::describe_card(gpu).architecture : 0;
  std::vector<std::string> names;
  for (const engine::Strategy& strategy : engine::strategy_table(backend)) {
    if (strategy.least_architecture <= architecture) names.emplace_back(strategy.name);
  }
  return names;
}

}  // namespace kmbench
