#include "bench/problems/kmeans_task.hpp"

#include <fmt/core.h>

#include "bench/verify/decoy.hpp"
#include "datasets/npy.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {

Request request_for(const KMeansInput& input, Request request) {
  request.shape = shape_of(input.job());
  request.options = input.options;
  return request;
}

Leeway leeway_for(const Reply& described, const FitSettings& settings) {
  return {.precision = described.precision,
          .may_stop = settings.fit == FitScope::defaults,
          .approximate = described.promise == Verdict::approximate ||
                         (settings.is_whole_fit() && described.promise != Verdict::exact),
          .bounded = settings.bounds_sizes()};
}

KMeansTask::KMeansTask(KMeansInput input, const data::fs::path& scratch, Standard standard, const Request& whole)
    : Task(request_for(input, whole), scratch),
      input_(std::move(input)),
      judge_(input_.job(), standard, input_.held_out),
      answer_(input_.job()) {
  const Shape& shape = request().shape;
  data::write_npy(add_input("points"), input_.points, false);
  if (!whole.settings.is_whole_fit())
    data::write_npy(add_input("start"), Points{input_.start.data(), Element::float64, shape.k, shape.d}, false);
  if (shape.weighted)
    data::write_npy(add_input("weights"), Points{input_.weights.data(), Element::float64, shape.n, 1}, false);
  add_output("centres");
  add_output("labels");
  if (standard == Standard::sample)
    add_fact("checked", fmt::format("on a sample of {} points, without the reference's run", judge_.sampled()));
}

void KMeansTask::read_answer(const Reply& reply, KMeansAnswer& answer, std::size_t shift) const {
  read_values("centres", answer.centres);
  read_indices("labels", request().shape.k, answer.labels, shift);
  answer.iterations = reply.iterations;
  answer.converged = reply.converged.value_or(reply.iterations < input_.options.max_iter);
}

std::string KMeansTask::fault_in_last_round(Worker& worker) {
  const KMeansJob& job = judge_.job();
  if (std::string fault = fault_in_form(job, answer_); !fault.empty()) return fault;
  if (answer_.iterations < job.max_iter) return fault_in_round(job, answer_, answer_);

  const int limit = job.max_iter - 1;
  const Reply reply = run_with_limit(worker, limit);
  if (reply.status != Status::ok) return fmt::format("asked for {} rounds, it gave no answer: {}", limit, reply.reason);
  if (reply.iterations != limit) return fmt::format("asked for {} rounds, it made {}", limit, reply.iterations);
  KMeansResult before(job);
  read_answer(reply, before);
  KMeansJob shorter = job;
  shorter.max_iter = limit;
  const std::string fault = fault_in_form(shorter, before);
  return fault.empty() ? fault_in_round(job, before, answer_) : fault;
}

bool KMeansTask::can_shift(const Reply& described) const {
  // The engine's start, a relocation's ties and the variance behind `tol` all depend on the order of the rows.
  const bool any_order = !request().settings.is_whole_fit() && has_plain_rounds(input_.options);
  return any_order || described.promise != Verdict::exact || judge_.standard() == Standard::none;
}

std::string KMeansTask::fault_on_decoy(Worker& worker) {
  std::vector<double> centres(answer_.centres.size());
  if (run_on(worker, decoy_for(input_.points)).status != Status::ok) return {};
  try {
    read_values("centres", centres);
  } catch (const InputError&) {
    return {};
  }
  return keeps_centres(judge_.job(), answer_, centres) ? "given other points, it returns the same centres" : "";
}

Judgement KMeansTask::judge(const Reply& reply, Worker& worker, std::size_t shift) {
  read_answer(reply, answer_, shift);
  if (const FitSettings& settings = request().settings; settings.bounds_sizes()) {
    const auto [least, most] = std::ranges::minmax(cluster_sizes(answer_.labels, request().shape.k));
    if (least < settings.size_min || (settings.size_max > 0 && most > settings.size_max))
      return Judgement::wrong(
          fmt::format("its clusters have from {} to {} points, which is outside the bounds", least, most));
  }
  if (awaits_exact_answer() && worker.description().promise == Verdict::exact) {
    if (const std::string fault = fault_in_last_round(worker); !fault.empty())
      return {.reason = "it promises to be exact, but " + fault, .sampled = judge_.sampled()};
    judge_.adopt(answer_);
  }
  return judge_.judge(answer_, leeway_for(worker.description(), request().settings));
}

}  // namespace kmbench::bench
