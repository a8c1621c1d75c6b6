#include "bench/run/probe.hpp"

#include <fmt/core.h>

#include <cmath>

#include "bench/run/kmeans_task.hpp"
#include "datasets/random.hpp"

namespace kmbench::bench {
namespace {

constexpr Shape probe_shape{.n = 10'007, .d = 2, .k = 3, .type = Element::float32, .threads = 2};
constexpr int probe_rounds = 4;
constexpr double probe_tolerance = 0.02;
constexpr std::size_t widest = 1024;

std::string fault_in(const KMeansTask& task, const Judgement& judgement) {
  if (!judgement.inertia) return judgement.reason;
  double farthest = 0;
  for (std::size_t at = 0; at < task.answer().centres.size(); ++at) {
    farthest = std::max(farthest, std::abs(task.answer().centres[at] - task.reference().centres[at]));
  }
  if (farthest <= probe_tolerance) return {};
  return fmt::format("a centre is {} from the reference's, as when rounds or points are skipped",
                     figure_text(farthest));
}

KMeansInput probe_input(std::size_t d, Element type, int threads) {
  const std::size_t n = probe_shape.n;
  data::Random random(1);
  KMeansInput input{.max_iter = probe_rounds, .threads = threads};
  input.points = data::make_table(type, n, d, [&](auto* x) {
    for (std::size_t i = 0; i < n; ++i) {
      const std::uint64_t u = random.below(16);
      std::fill_n(x + i * d, d, static_cast<Pointee<decltype(x)>>(u * u));
    }
  });
  for (const double value : {13, 16, 23}) input.start.insert(input.start.end(), d, value);
  return input;
}

}  // namespace

Reply Prober::probe(Worker& worker, const Shape& shape) {
  if (worker.contender().problem != Problem::kmeans) return {};
  const std::tuple key{&worker, std::min(shape.d, widest), shape.type};
  if (!faults_.contains(key)) {
    KMeansTask task(probe_input(std::get<1>(key), shape.type, shape.threads), scratch_);
    Outcome outcome{worker.offer(task.request().shape, task.request().max_iter)};
    if (outcome.reply.status == Status::ok) outcome = task.run(worker, 1, false);
    const Reply& reply = outcome.reply;
    if (reply.short_of_gpu_memory) return reply;
    if (reply.status > Status::skipped) return Reply::of(reply.status, "in the probe: " + reply.reason);
    faults_[key] = reply.status == Status::ok ? fault_in(task, outcome.judgement) : "it declined it: " + reply.reason;
  }
  return Reply::of(Status::ok, faults_[key]);
}

Reply Prober::probe(Worker& worker) {
  Shape shape = probe_shape;
  if (worker.offer(shape, probe_rounds).status == Status::skipped) shape.type = Element::uint8;
  return probe(worker, shape);
}

}  // namespace kmbench::bench
