#include <fmt/core.h>

#include <cmath>

#include "bench/problems/kmeans_task.hpp"
#include "bench/run/probe.hpp"
#include "datasets/photograph.hpp"
#include "kmbench/error.hpp"
#include "library/core/random.hpp"

namespace kmbench::bench {
namespace {

constexpr double probe_tolerance = 0.02;

void check_kmeans(const Case& job) {
  if (job.k == 0 || job.k > job.data.n) {
    throw InputError(fmt::format("k = {} must be from 1 to the n = {} points", job.k, job.data.n));
  }
  if (!job.centres.empty() && job.centres.size() != job.k * job.data.d) {
    throw InputError(fmt::format("\"centres\" holds {} values, and k = {} centres of d = {} columns need {}",
                                 job.centres.size(), job.k, job.data.d, job.k * job.data.d));
  }
}

std::unique_ptr<Task> make_kmeans_task(const Case& job, const data::Table& points, int threads,
                                       const data::fs::path& scratch) {
  KMeansInput input{points, job.centres, job.options, threads};
  if (input.start.empty())
    input.start = engine::choose_start(input.points, job.k, job.start, job.data.seed, threads).centres;
  auto task = std::make_unique<KMeansTask>(std::move(input), scratch);
  if (points.type == Element::uint8 && points.d <= 3)
    task->add_fact("distinct_colours", static_cast<double>(data::distinct_colours(points)));
  return task;
}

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
  constexpr std::size_t n = probe_shape.n;
  Random random(1);
  KMeansInput input{.options = {.max_iter = probe_rounds}, .threads = threads};
  input.points = data::make_table(type, n, d, [&](auto* x) {
    for (std::size_t i = 0; i < n; ++i) {
      const std::uint64_t u = random.below(16);
      std::fill_n(x + i * d, d, static_cast<Pointee<decltype(x)>>(u * u));
    }
  });
  for (const double value : {13, 16, 23}) input.start.insert(input.start.end(), d, value);
  return input;
}

Reply probe_kmeans(Worker& worker, const Shape& shape, const data::fs::path& scratch) {
  KMeansTask task(probe_input(shape.d, shape.type, shape.threads), scratch);
  Outcome outcome{worker.offer(task.request().shape, task.request().options)};
  if (outcome.reply.status == Status::ok) outcome = task.run(worker, 1, false);
  const Reply& reply = outcome.reply;
  if (reply.short_of_gpu_memory) return reply;
  if (reply.status > Status::skipped) return Reply::of(reply.status, "in the probe: " + reply.reason);
  return Reply::of(Status::ok,
                   reply.status == Status::ok ? fault_in(task, outcome.judgement) : "it declined it: " + reply.reason);
}

}  // namespace

const ProblemDescriptor kmeans_descriptor{
    .has_rounds = true,
    .shows_mean = false,
    .output_bytes = &Shape::label_bytes,
    .check = check_kmeans,
    .make_task = make_kmeans_task,
    .probe = probe_kmeans,
};

}  // namespace kmbench::bench
