#include "bench/problems/nearest_task.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {

const ProblemDescriptor nearest_descriptor{
    .has_rounds = false,
    .shows_mean = true,
    .output_bytes = &Shape::neighbour_bytes,
    .check =
        [](const Case& job) {
          if (job.data.n < 2) throw InputError("a nearest neighbour needs at least two points");
        },
    .make_task = [](const Case& /*job*/, const data::Table& points, int threads, const data::fs::path& scratch)
        -> std::unique_ptr<Task> { return std::make_unique<NearestTask>(points, threads, scratch); },
    .probe = nullptr,
};

}  // namespace kmbench::bench
