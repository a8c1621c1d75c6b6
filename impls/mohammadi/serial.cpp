// `serial`: Mohammadi's Code 1, two loops over all the points.
#include "impls/mohammadi/search.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::mohammadi {
namespace {

void search(const NearestJob& job, NearestAnswer& answer) {
  for (std::uint32_t i = 0; i < job.points.n; ++i) search_one(job.points, i, answer);
}

const Registration registration({
    .name = "serial",
    .source = "Mohammadi",
    .summary = "one thread; every point against every other",
    .precision = Precision::float32,
    .needs = all_pairs,
    .make = nearest_function<search>,
});

}  // namespace
}  // namespace kmbench::mohammadi
