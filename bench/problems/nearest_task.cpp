#include "bench/problems/nearest_task.hpp"

#include <fmt/core.h>

#include "datasets/npy.hpp"

namespace kmbench::bench {

NearestTask::NearestTask(NearestInput input, const data::fs::path& scratch, Call call)
    : Task({.problem = Problem::nearest,
            .shape = shape_of(input.job()),
            .options = {.metric = input.metric},
            .settings = {.call = call}},
           scratch),
      input_(std::move(input)),
      judge_(input_.job()),
      answer_(input_.job()) {
  const NearestJob job = input_.job();
  data::write_npy(add_input("points"), job.points, false);
  if (job.has_queries()) data::write_npy(add_input("queries"), job.queries, false);
  if (!job.mask.empty())
    data::write_npy(add_input("mask"), Points{job.mask.data(), Element::uint8, job.points.n, 1}, false);
  add_output("neighbours");
  add_output("distances");
  if (judge_.sampled() < job.asked().n) {
    add_fact("checked", fmt::format("every distance, and {} {} by brute force", judge_.sampled(),
                                    job.has_queries() ? "queries" : "points"));
  }
}

Judgement NearestTask::judge(const Reply& /*reply*/, Worker& worker, std::size_t shift) {
  const std::size_t n = input_.points.n;
  const std::size_t places = input_.queries.n == 0 ? shift * input_.k : 0;
  read_indices("neighbours", n, {answer_.neighbours.data(), sizeof(std::uint32_t), answer_.neighbours.size()}, places);
  read_values("distances", answer_.distances, places);
  for (std::uint32_t& neighbour : answer_.neighbours)
    neighbour = static_cast<std::uint32_t>(neighbour + shift - (neighbour + shift < n ? 0 : n));
  return judge_.judge(answer_, shift, worker.description().precision);
}

}  // namespace kmbench::bench
