#include "bench/run/measurement.hpp"

#include <fmt/core.h>

#include <numeric>

namespace kmbench::bench {
namespace {

/// Beyond this ratio between the ends of the median's interval, something else had the machine.
constexpr double widest_spread = 2;
/// The share of its visits for which a worker may wait for a core.
constexpr double most_kept_off = 0.25;

Strings disturbances(const Row& row, double kept_off) {
  Strings found = row.gpu ? row.gpu->throttling : Strings();
  if (row.gpu && row.gpu->other_processes > 0)
    found.push_back(fmt::format("{} more on the GPU", row.gpu->other_processes));
  if (kept_off > most_kept_off) found.push_back(fmt::format("kept off its cores {:.0f}% of the time", 100 * kept_off));
  if (const Estimate total = row.time("total"); total.low && total.high && *total.high > widest_spread * *total.low) {
    found.emplace_back("wide spread");
  }
  return found;
}

}  // namespace

void Measurement::visit(Task& task, std::size_t gpu_workers) {
  auto [reply, judgement, wall_seconds, contention, throttled] =
      task.run(*worker_, {sampler_.next_runs(), warms_up_ && sampler_.is_new(), shifting_, visits_++});
  if (reply.status != Status::ok) {
    row_.status = reply.status;
    row_.reason = reply.reason;
    row_.judgement.reset();
    short_of_gpu_memory_ = reply.short_of_gpu_memory;
    return;
  }
  const Reply& described = worker_->description();
  if (!probe_fault_.empty() && (judgement.verdict != Verdict::exact || judgement.sampled > 0)) {
    judgement.verdict = Verdict::wrong;
    judgement.reason = "it failed the probe: " + probe_fault_;
  }
  if (judgement.verdict == Verdict::approximate) approximate_.emplace_back(judgement, reply.iterations);
  if (!row_.judgement || judgement.verdict < row_.judgement->verdict) {
    row_.judgement = judgement;
    if (descriptor_of(task.request().problem).has_rounds) row_.iterations = reply.iterations;
    if (judgement.verdict < Verdict::close) row_.reason = judgement.reason;
    if (judgement.verdict == Verdict::wrong) row_.status = Status::failed;
  }
  if (sampler_.is_new()) {
    row_.details = task.facts();
    if (described.precision == Precision::float16) row_.details.emplace_back("precision", "float16");
    row_.details.insert(row_.details.end(), reply.details.begin(), reply.details.end());
  }
  sampler_.add(reply, wall_seconds);
  contention_ += contention;
  throttled_ += throttled;
  timed_ = std::accumulate(reply.seconds.at("total").begin(), reply.seconds.at("total").end(), timed_);

  if (const auto state = worker_->on_gpu() ? gpu_state(gpu_workers) : std::nullopt) {
    if (!row_.gpu) row_.gpu = state;
    row_.gpu->merge(*state);
  }
}

void Measurement::fail(const std::string& reason) {
  row_.status = Status::failed;
  row_.reason = reason;
  row_.judgement = Judgement::wrong(reason);
}

Row Measurement::row() const {
  Row row = row_;
  if (row.status != Status::ok || sampler_.samples().empty()) return row;
  row.seconds = sampler_.samples();
  row.counters = sampler_.counters();
  if (auto answers = approximate_; !answers.empty()) {
    std::ranges::sort(answers, {}, [](const auto& answer) { return answer.first.inertia; });
    std::tie(row.judgement, row.iterations) = answers[answers.size() / 2];
    for (const auto& answer : answers) row.inertias.push_back(answer.first.inertia.value_or(0));
  }
  if (row.gpu) row.gpu->merge({row.gpu->sm_mhz, row.gpu->memory_mhz, throttled_.reasons(timed_)});
  row.runs_per_sample = sampler_.runs_per_sample();
  row.disturbed = disturbances(row, contention_.share_kept_off());
  return row;
}

}  // namespace kmbench::bench
