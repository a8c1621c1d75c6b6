// `tuned-cpu`: the engine, for both problems.
#include "impls/tuned/solvers.hpp"
#include "kmbench/engine.hpp"

namespace kmbench::tuned {
namespace {

const Registration kmeans_on_cpu({
    .name = "tuned-cpu",
    .source = "kmbench",
    .summary = "threads and SIMD; skips what cannot change, filters in float32, rechecks in float64, sums in integers",
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = [](const Shape& shape) { return kmeans_needs(Backend::cpu, shape); },
    .make = +[](const KMeansJob& job, KMeansAnswer& answer) { return kmeans_on(Backend::cpu, job, answer); },
    .supports = kmeans_supports({"fit", "batch", "memory_limit", "passes"}),
    .strategies = [] { return strategies(Backend::cpu); },
});

const Registration nearest_on_cpu({
    .name = "tuned-cpu",
    .source = "kmbench",
    .summary = "a tree of boxes in Hilbert order for few columns; an int8 product and exact rechecks for many",
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = [](const Shape& shape) { return engine::nearest_needs(Backend::cpu, shape); },
    .make = +[](const NearestJob& job, NearestAnswer& answer) { return nearest_on(Backend::cpu, job, answer); },
    .supports = {"float16", "bfloat16", "k", "queries", "metric", "inner_product", "sqeuclidean", "mask", "strategy"},
    .strategies = [] { return nearest_strategies(Backend::cpu); },
});

}  // namespace
}  // namespace kmbench::tuned
