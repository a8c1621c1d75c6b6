// CPU or GPU? Both give the same bits, so a poor guess costs only time, and near the break-even point little of it.
#include <algorithm>
#include <cmath>

#include "kmbench/engine.hpp"
#include "library/core/cuda/card.hpp"
#include "library/kmeans/strategy.hpp"
#include "library/neighbors/search.hpp"

namespace kmbench {
namespace {

constexpr double cuda_start_seconds = 0.3;
constexpr double copied_bytes_per_second = 8e9;
/// Roughly how many CPU threads a GPU is worth.
constexpr double gpu_threads = 200;

/// `streamed_passes` is how often points that do not fit the card would be copied to it; 0 if they must fit.
Backend faster_of(Needs (*needs_on)(Backend, const Shape&), const Shape& shape, double thread_seconds,
                  double streamed_passes = 0) {
  const auto pays = [&](double copies) {
    const double copying = copies * static_cast<double>(shape.point_bytes()) / copied_bytes_per_second;
    return cuda_start_seconds + copying + thread_seconds / gpu_threads < thread_seconds / shape.threads;
  };
  // Only the GPU may have the strategy that is forced.
  if (!built_with_cuda || (!pays(1) && needs_on(Backend::cpu, shape).declined.empty())) return Backend::cpu;
  const Needs needs = needs_on(Backend::cuda, shape);
  if (!needs.declined.empty() || !cuda::describe_card(0).unavailable.empty()) return Backend::cpu;
  const std::size_t free = cuda::free_bytes(0);
  Shape piece = shape;
  piece.n = std::min(shape.n, 8 * shape.k + 4096);
  const bool able = needs.device_bytes <= free || (streamed_passes > 0 && pays(streamed_passes) &&
                                                   2 * engine::working_bytes(Backend::cuda, piece) <= free);
  return able ? Backend::cuda : Backend::cpu;
}

}  // namespace

Backend fastest_kmeans_backend(const Shape& shape, int max_iter, int restarts) {
  const auto n = static_cast<double>(shape.n);
  // One column is counted or sorted once, and its rounds then cost next to nothing.
  if (shape.d == 1)
    return faster_of(engine::kmeans_needs, shape, restarts * n * (is_whole(shape.type) ? 1.5e-9 : 2e-8));
  // Late rounds skip most points, and most runs converge before the limit.
  const double passes = std::min(max_iter + 1.0, 40.0);
  // Many columns and centres are scored in int8.
  const double rate = shape.d >= 32 && shape.d * shape.k >= 0x20000 ? 1e11 : 2e10;
  const double pass = n * static_cast<double>(shape.d + 4) * static_cast<double>(shape.k + 16) / rate;
  return faster_of(engine::kmeans_needs, shape, restarts * passes * pass, restarts * passes);
}

Backend fastest_nearest_backend(const Shape& shape) {
  const auto n = static_cast<double>(shape.n);
  const auto d = static_cast<double>(shape.d);
  // A tree looks at exponentially more points as d grows, and at worst at all of them.
  const double seconds_each = std::min(1e-7 * std::exp2(std::min(d, 64.0) * 0.7), n * d / 1e10);
  return faster_of(engine::nearest_needs, shape, n * seconds_each);
}

}  // namespace kmbench
