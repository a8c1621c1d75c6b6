#include "bench/problems/batch_task.hpp"

#include <fmt/core.h>

#include "bench/problems/kmeans_task.hpp"
#include "datasets/npy.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::bench {
namespace {

constexpr std::size_t most_judged_problems = 4;

Request batch_request(const KMeansInput& input, std::size_t k, const Request& whole) {
  Request request = request_for(input, whole);
  request.shape.k = k;
  return request;
}

KMeansJob with_start(KMeansJob job, std::span<const double> start) {
  job.start = start;
  return job;
}

/// The job's start is every problem's in turn, or empty.
std::vector<double> start_of(const KMeansJob& job, std::size_t problem, std::size_t k, const Request& whole) {
  if (!job.start.empty()) {
    const std::span<const double> own = job.start.subspan(problem * k * job.points.d, k * job.points.d);
    return {own.begin(), own.end()};
  }
  const engine::StartRequest request{k, engine::start_named(whole.init), whole.seed,
                                     static_cast<int>(whole.settings.passes), job.integer_centroids};
  return engine::choose_start(job.points, request, job.threads, job.weights, job.metric).centres;
}

}  // namespace

BatchTask::Judged::Judged(std::size_t number, std::vector<double> centres, KMeansJob job)
    : problem(number), start(std::move(centres)), judge(with_start(job, start)) {}

BatchTask::BatchTask(KMeansInput input, std::size_t k, const Request& whole, const data::fs::path& scratch)
    : Task(batch_request(input, k, whole), scratch), input_(std::move(input)) {
  const Points& all = input_.points;
  require_finite(all);
  const std::size_t batch = whole.settings.batch;
  const std::size_t n = all.n / batch;
  const std::size_t count = std::min(batch, most_judged_problems);
  for (std::size_t at = 0; at < count; ++at) {
    const std::size_t problem = (batch - 1) * at / (count - 1);
    KMeansJob job = input_.job();
    job.points = engine::rows_of(all, problem * n, n);
    if (!job.weights.empty()) job.weights = job.weights.subspan(problem * n, n);
    judged_.emplace_back(problem, start_of(job, problem, k, whole), job);
  }
  if (!input_.start.empty())
    data::write_npy(add_input("start"), Points{input_.start.data(), Element::float64, batch * k, all.d}, false);
  data::write_npy(add_input("points"), all, false);
  if (!input_.weights.empty())
    data::write_npy(add_input("weights"), Points{input_.weights.data(), Element::float64, all.n, 1}, false);
  add_output("centres");
  add_output("labels");
  if (count < batch) add_fact("checked", fmt::format("on {} of the {} problems", count, batch));
}

Judgement BatchTask::judge(const Reply& reply, Worker& worker, std::size_t /*shift*/) {
  const Shape& shape = request().shape;
  const FitSettings& settings = request().settings;
  const std::size_t n = shape.n / settings.batch;
  std::vector<double> centres(settings.batch * shape.k * shape.d);
  std::vector<std::byte> memory(shape.label_bytes());
  const Labels labels{memory.data(), label_width(shape.k), shape.n};
  read_values("centres", centres);
  read_indices("labels", shape.k, labels);

  Judgement worst{.verdict = Verdict::exact};
  double inertia = 0;
  double ratios = 0;
  for (Judged& one : judged_) {
    // A reply has the most rounds that any problem took, so one that took fewer is given the reference's count.
    const int rounds = std::min(reply.iterations, one.judge.reference().value_or(ReferenceAnswer()).iterations);
    const KMeansAnswer answer{std::span(centres).subspan(one.problem * shape.k * shape.d, shape.k * shape.d),
                              engine::rows_of(labels, one.problem * n, n), rounds};
    Leeway leeway = leeway_for(worker.description(), settings);
    leeway.may_stop = leeway.may_stop || rounds < reply.iterations;
    const Judgement& own = one.judge.judge(answer, leeway);
    inertia += own.inertia.value_or(0);
    ratios += own.inertia_ratio.value_or(1);
    if (own.verdict >= worst.verdict) continue;
    worst.verdict = own.verdict;
    worst.reason =
        own.verdict == Verdict::approximate ? "" : fmt::format("in problem {}, {}", one.problem + 1, own.reason);
  }
  worst.inertia = inertia;
  worst.inertia_ratio = ratios / static_cast<double>(judged_.size());
  return worst;
}

}  // namespace kmbench::bench
