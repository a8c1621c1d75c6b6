// `tuned-cpu` for nearest neighbours.
#include "impls/tuned/nearest/cpu.hpp"

#include "kmbench/registry.hpp"

namespace kmbench::tuned::cpu {
namespace {

void search(const NearestJob& job, NearestAnswer& answer) {
  const int threads = job.points.n * job.points.d < 6000 ? 1 : job.threads;
  search_in_order(job.points, spatial_order(job.points, threads).get(), threads, answer);
}

const Registration registration({
    .name = "tuned-cpu",
    .source = "kmbench",
    .summary = "Hilbert order and a tree of boxes; eight neighbouring points search together in SIMD",
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = [](const Shape& shape) { return Needs{.host_bytes = shape.n * (11 * shape.d + 26)}; },
    .make = nearest_function<search>,
});

}  // namespace
}  // namespace kmbench::tuned::cpu
