// CPU or GPU? Both give the same bits, so a poor guess costs only time, and near the break-even point little of it.
#include <algorithm>
#include <cmath>

#include "kmbench/kmbench.hpp"

namespace kmbench {
namespace {

constexpr double cuda_start_seconds = 0.3;
constexpr double copied_bytes_per_second = 8e9;
/// Roughly how many CPU threads a GPU is worth.
constexpr double gpu_threads = 200;

const Implementation& faster_of(Problem problem, const Shape& shape, double thread_seconds, int runs) {
  const Implementation* cpu = find_implementation(problem, "tuned-cpu");
  const Implementation* gpu = find_implementation(problem, "tuned-cuda");
  if (cpu == nullptr) throw InputError("this build has no tuned-cpu for the problem; name an implementation");
  const double copying = static_cast<double>(shape.point_bytes()) / copied_bytes_per_second;
  const double on_gpu = cuda_start_seconds + runs * (copying + thread_seconds / gpu_threads);
  if (gpu == nullptr || runs * thread_seconds / shape.threads <= on_gpu) return *cpu;
  const Needs needs = gpu->needs(shape);
  const bool able = needs.declined.empty() && gpu->device().status().unavailable.empty() &&
                    needs.device_bytes <= gpu->device().free_bytes();
  return able ? *gpu : *cpu;
}

}  // namespace

const Implementation& fastest_kmeans(const Shape& shape, int max_iter, int restarts) {
  const auto n = static_cast<double>(shape.n);
  // One column is counted or sorted once, and its rounds then cost next to nothing.
  if (shape.d == 1) return faster_of(Problem::kmeans, shape, n * (is_whole(shape.type) ? 1.5e-9 : 2e-8), restarts);
  // Late rounds skip most points, and most runs converge before the limit.
  const double passes = std::min(max_iter + 1.0, 40.0);
  const double pass = n * static_cast<double>(shape.d + 4) * static_cast<double>(shape.k + 16) / 2e10;
  return faster_of(Problem::kmeans, shape, passes * pass, restarts);
}

const Implementation& fastest_nearest(const Shape& shape) {
  const auto n = static_cast<double>(shape.n);
  const auto d = static_cast<double>(shape.d);
  // A tree looks at exponentially more points as d grows, and at worst at all of them.
  const double seconds_each = std::min(1e-7 * std::exp2(std::min(d, 64.0) * 0.7), n * d / 1e10);
  return faster_of(Problem::nearest, shape, n * seconds_each, 1);
}

}  // namespace kmbench
