#include "bench/problems/kmeans_task.hpp"

#include "datasets/npy.hpp"

namespace kmbench::bench {

KMeansTask::KMeansTask(KMeansInput input, const data::fs::path& scratch)
    : Task({.shape = shape_of(input.job()), .options = input.options}, scratch),
      input_(std::move(input)),
      judge_(input_.job()),
      answer_(input_.job()) {
  const Shape& shape = request().shape;
  data::write_npy(add_input("points"), input_.points, false);
  data::write_npy(add_input("start"), Points{input_.start.data(), Element::float64, shape.k, shape.d}, false);
  add_output("centres");
  add_output("labels");
}

Judgement KMeansTask::judge(const Reply& reply) {
  read_values("centres", answer_.centres);
  read_indices("labels", request().shape.k, answer_.labels);
  answer_.iterations = reply.iterations;
  answer_.converged = reply.converged.value_or(reply.iterations < input_.options.max_iter);
  return judge_.judge(answer_);
}

}  // namespace kmbench::bench
