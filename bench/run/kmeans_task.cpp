#include "bench/run/kmeans_task.hpp"

#include <fmt/core.h>

#include <cmath>

#include "datasets/npy.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

data::Table read_output(const Request& request, const std::string& name, std::size_t values) {
  const std::string& path = request.files.at(name);
  if (!data::fs::exists(path)) throw InputError(fmt::format("it wrote no {}", name));
  data::Table table = data::parse_npy(data::read_file(path), "its " + name);
  if (table.n * table.d != values) throw InputError(fmt::format("its {} hold {} values, not {}", name, table.n * table.d, values));
  return table;
}

void copy_labels(const Points& from, std::size_t k, const Labels& to) {
  from.visit([&](const auto* values) {
    to.visit([&](auto* labels) {
      for (std::size_t i = 0; i < to.n; ++i) {
        const double value = values[i];
        const bool in_range = value >= 0 && value < static_cast<double>(k);
        if (in_range) labels[i] = static_cast<Pointee<decltype(labels)>>(values[i]);
        if (!in_range || labels[i] != value) throw InputError(fmt::format("point {} has the label {}, and k = {}", i, value, k));
      }
    });
  });
}

}  // namespace

KMeansTask::KMeansTask(KMeansInput input, const data::fs::path& scratch)
    : Task({.shape = shape_of(input.job()), .max_iter = input.max_iter}, scratch),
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
  const data::Table centres = read_output(request(), "centres", answer_.centres.size());
  std::ranges::copy(data::doubles_of(centres), answer_.centres.begin());
  copy_labels(read_output(request(), "labels", answer_.labels.n), request().shape.k, answer_.labels);
  answer_.iterations = reply.iterations;
  answer_.converged = reply.converged.value_or(reply.iterations < input_.max_iter);
  return judge_.judge(answer_);
}

}  // namespace kmbench::bench
