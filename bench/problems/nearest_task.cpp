#include "bench/problems/nearest_task.hpp"

#include <fmt/core.h>

#include "bench/support/shift.hpp"
#include "datasets/npy.hpp"

namespace kmbench::bench {

NearestTask::NearestTask(data::Table points, int threads, const data::fs::path& scratch)
    : Task({.problem = Problem::nearest, .shape = shape_of(NearestJob{points, threads})}, scratch),
      points_(std::move(points)),
      judge_({points_, threads}),
      answer_({points_, threads}) {
  data::write_npy(add_input("points"), points_, false);
  add_output("neighbours");
  add_output("distances");
  if (judge_.sampled() < points_.n)
    add_fact("checked", fmt::format("every distance, and {} points by brute force", judge_.sampled()));
}

Judgement NearestTask::judge(const Reply& /*reply*/, Worker& /*worker*/, std::size_t shift) {
  read_indices("neighbours", points_.n, {answer_.neighbours.data(), sizeof(std::uint32_t), points_.n});
  read_values("distances", answer_.distances);
  unshift(answer_.neighbours, shift);
  unshift(answer_.distances, shift);
  for (std::uint32_t& neighbour : answer_.neighbours)
    neighbour = static_cast<std::uint32_t>((neighbour + shift) % points_.n);
  return judge_.judge(answer_, shift);
}

}  // namespace kmbench::bench
