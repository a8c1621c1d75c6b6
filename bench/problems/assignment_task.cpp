#include "bench/problems/assignment_task.hpp"

#include <fmt/core.h>

#include "bench/problems/kmeans_task.hpp"
#include "datasets/npy.hpp"

namespace kmbench::bench {

AssignmentTask::AssignmentTask(KMeansInput input, Call call, const data::fs::path& scratch)
    : Task(request_for(input, {.settings = {.call = call}}), scratch), input_(std::move(input)), judge_(input_.job()) {
  const Shape& shape = request().shape;
  data::write_npy(add_input("points"), input_.points, false);
  data::write_npy(add_input("start"), Points{input_.start.data(), Element::float64, shape.k, shape.d}, false);
  if (!gives_distances()) add_output("centres");
  add_output(gives_distances() ? "distances" : "labels");
  if (judge_.sampled() > 0) add_fact("checked", fmt::format("on a sample of {} points", judge_.sampled()));
}

Judgement AssignmentTask::judge(const Reply& /*reply*/, Worker& worker, std::size_t shift) {
  const Shape& shape = request().shape;
  if (gives_distances())
    return judge_.judge_distances(read_table("distances", shape.n * shape.k), shift, worker.description().precision);
  const KMeansResult answer(input_.job());
  read_indices("labels", shape.k, answer.labels, shift);
  return judge_.judge_labels(answer.labels);
}

}  // namespace kmbench::bench
