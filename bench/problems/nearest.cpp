#include <fmt/core.h>

#include "bench/problems/nearest_task.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

void check_nearest(const Case& job) {
  const std::size_t most = job.data.n - (job.queries > 0 ? 0 : 1);
  if (most == 0) throw InputError("a nearest neighbour needs at least two points");
  if (job.k > most)
    throw InputError(fmt::format("k = {} is more than the {} points that can be neighbours", job.k, most));
}

/// The queries are the table's last rows.
std::unique_ptr<Task> make_nearest_task(const Case& job, const data::Table& table, int threads,
                                        const data::fs::path& scratch) {
  const auto [points, queries] = data::split_at(table, job.data.n);
  NearestInput input{points, threads, std::max<std::size_t>(job.k, 1), queries, job.options.metric};
  auto task = std::make_unique<NearestTask>(std::move(input), scratch, job.settings.call);
  task->force_strategy(job.options.strategy);
  return task;
}

}  // namespace

const ProblemDescriptor nearest_descriptor{
    .has_rounds = false,
    .shows_mean = true,
    .output_bytes = &Shape::neighbour_bytes,
    .check = check_nearest,
    .make_task = make_nearest_task,
    .probe = nullptr,
};

}  // namespace kmbench::bench
