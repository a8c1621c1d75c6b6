#include "library/fastest.hpp"

#include <algorithm>
#include <cmath>

#include "kmbench/engine.hpp"
#include "library/core/cuda/card.hpp"
#include "library/kmeans/coreset.hpp"
#include "library/kmeans/strategy.hpp"
#include "library/neighbors/search.hpp"

namespace kmbench {
namespace engine {
namespace {

constexpr double cuda_start_seconds = 0.3;
constexpr double copied_bytes_per_second = 8e9;
/// Roughly how many CPU threads a GPU is worth.
constexpr double gpu_threads = 200;
/// What a call, and a k-means++ start, spend waiting for an H100 however few the rows. A batch overlaps the waits.
constexpr double gpu_call_seconds = 1e-3;
constexpr double gpu_seeding_seconds = 2e-3;
constexpr double gpu_seconds_per_seed = 6e-6;
constexpr double batch_overlap = 2.5;
/// Late rounds skip most points, so a whole fit costs about so many of the first.
constexpr double full_passes = 40;

/// Fitted to whole fits of real data on one AVX2 core.
double thread_seconds_of(const Workload& work, double passes) {
  const Shape& shape = work.shape;
  const auto n = static_cast<double>(shape.n);
  const auto d = static_cast<double>(shape.d);
  const auto k = static_cast<double>(shape.k);
  const double seeding =
      work.seeded ? 3e-10 * static_cast<double>(coreset_rows(shape.n, shape.k)) * (k + 32) * (d + 64) : 0;
  // One column is counted or sorted once, and its rounds then cost next to nothing.
  if (shape.d == 1) return seeding + n * (is_whole(shape.type) ? 1.5e-9 : 2e-8);
  // Few columns go box by box, and many columns and centres are scored in int8.
  const double product = n * (d + 4) * (k + 16) * (d >= 32 && d * k >= 0x8000 ? 1.25e-11 : 2.5e-11);
  return seeding + 5e-9 * n * (d + 4) + passes * (shape.d <= 4 ? 2e-10 * n * std::sqrt(k) : product);
}

Estimate estimate_from(const Shape& shape, double thread_seconds) {
  return {thread_seconds / shape.threads, thread_seconds / gpu_threads,
          static_cast<double>(shape.point_bytes()) / copied_bytes_per_second};
}

/// 0 if the card cannot be started, as when another process has all its memory.
std::size_t usable_bytes(int card) try {
  return cuda::describe_card(card).unavailable.empty() ? cuda::free_bytes(card) : 0;
} catch (const std::runtime_error&) {
  return 0;
}

std::optional<int> card_if_faster(Needs (*needs_on)(Backend, const Shape&), const Shape& shape,
                                  const Estimate& estimate, std::optional<int> wanted) {
  // Only the GPU may have the strategy that is forced.
  const auto pays = [&](bool started) {
    return estimate.gpu_pays(started) || !needs_on(Backend::cpu, shape).declined.empty();
  };
  if (!built_with_cuda || !pays(true)) return std::nullopt;
  const int card = wanted ? *wanted : usual_card();
  const bool started = std::ranges::count(cuda::started_cards(), card) > 0;
  const Needs needs = needs_on(Backend::cuda, shape);
  if (!pays(started) || !needs.declined.empty()) return std::nullopt;
  const std::size_t free = usable_bytes(card);
  Shape piece = shape;
  piece.n = std::min(shape.n, 8 * shape.k + 4096);
  const bool able = needs.device_bytes <= free || (estimate.passes > 0 && estimate.gpu_pays(started, estimate.passes) &&
                                                   2 * working_bytes(Backend::cuda, piece) <= free);
  return able && free > 0 ? std::optional(card) : std::nullopt;
}

}  // namespace

bool Estimate::gpu_pays(bool started, double copies) const {
  return (started ? 0 : cuda_start_seconds) + copies * copy_seconds + gpu_seconds < cpu_seconds;
}

Estimate estimate_of(const Workload& work) {
  const double passes = std::min(work.max_iter + 1.0, full_passes);
  const auto problems = static_cast<double>(work.problems);
  const double fits = problems * work.restarts;
  Estimate estimate = estimate_from(work.shape, fits * thread_seconds_of(work, passes));
  const double seeding = gpu_seeding_seconds + gpu_seconds_per_seed * static_cast<double>(work.shape.k);
  const double waits = gpu_call_seconds + (work.seeded ? seeding : 0);
  estimate.gpu_seconds += fits * waits / std::min(problems, batch_overlap);
  estimate.copy_seconds *= problems;
  estimate.passes = work.shape.d == 1 ? 0 : work.restarts * passes;
  return estimate;
}

int usual_card() {
  const std::vector<int> started = cuda::started_cards();
  return started.empty() ? 0 : started.front();
}

std::optional<int> faster_card(const Workload& work, std::optional<int> wanted) {
  return card_if_faster(kmeans_needs, work.shape, estimate_of(work), wanted);
}

std::optional<int> faster_card_for_search(const Shape& shape, std::optional<int> wanted) {
  const auto n = static_cast<double>(shape.n);
  const auto d = static_cast<double>(shape.d);
  const auto k = static_cast<double>(shape.neighbours_each());
  // A tree looks at exponentially more points as d grows, and the int8 scorer at all of them.
  const double each = std::min(2e-8 * std::exp2(std::min(d, 64.0) * 0.7), n * (d + 64) / 5e10) + k * (d + 16) * 2e-9;
  Estimate estimate = estimate_from(shape, n * (d + 16) * 2e-9 + static_cast<double>(shape.asked()) * each);
  estimate.gpu_seconds += gpu_call_seconds;
  estimate.copy_seconds += static_cast<double>(shape.neighbour_bytes()) / copied_bytes_per_second;
  return card_if_faster(nearest_needs, shape, estimate, wanted);
}

}  // namespace engine

Backend fastest_kmeans_backend(const Shape& shape, int max_iter, int restarts) {
  return engine::faster_card({shape, max_iter, restarts, max_iter > 0}, 0) ? Backend::cuda : Backend::cpu;
}

Backend fastest_nearest_backend(const Shape& shape) {
  return engine::faster_card_for_search(shape, 0) ? Backend::cuda : Backend::cpu;
}

}  // namespace kmbench
