// `tuned-cuda`: the engine, for both problems.
#include "impls/support/cuda_card.hpp"
#include "impls/tuned/solvers.hpp"
#include "kmbench/engine.hpp"

namespace kmbench::tuned {
namespace {

const Registration kmeans_on_cuda({
    .name = "tuned-cuda",
    .source = "kmbench",
    .summary = "skips what cannot change, filters in float32 or on tensor cores, rechecks in float64, sums in integers",
    .device = cuda_card_device,
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = [](const Shape& shape) { return kmeans_needs(Backend::cuda, shape); },
    .make = +[](const KMeansJob& job, KMeansAnswer& answer) { return kmeans_on(Backend::cuda, job, answer); },
    .supports = kmeans_supports({"fit", "batch", "memory_limit", "passes"}),
    .strategies = [] { return strategies(Backend::cuda); },
});

const Registration nearest_on_cuda({
    .name = "tuned-cuda",
    .source = "kmbench",
    .summary = "a tree of boxes in Hilbert order for few columns; an int8 product and exact rechecks for many",
    .device = cuda_card_device,
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = [](const Shape& shape) { return engine::nearest_needs(Backend::cuda, shape); },
    .make = +[](const NearestJob& job, NearestAnswer& answer) { return nearest_on(Backend::cuda, job, answer); },
    .supports = {"float16", "bfloat16", "k", "queries", "metric", "inner_product", "sqeuclidean", "mask", "strategy"},
    .strategies = [] { return nearest_strategies(Backend::cuda); },
});

}  // namespace
}  // namespace kmbench::tuned
