#include "bench/run/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "bench/run/admission.hpp"

namespace kmbench::bench {

Progress::Progress(const std::vector<Plan>& plans, const RunOptions& options)
    : options_(options), terminal_(isatty(STDERR_FILENO) != 0) {
  for (const Plan& plan : plans) {
    for (const PlannedCase& planned : plan.cases) {
      if (!planned.left_out.empty()) continue;
      ++cases_;
      left_ += weight_of(plan, planned.job);
    }
  }
}

double Progress::weight_of(const Plan& plan, const Case& job) const {
  const double plain_run = 1e-9 * work_of(job) * (std::min(job.options.max_iter, 50) + 1) / options_.threads;
  // A long job is judged on a sample, or by the reference on a GPU.
  const double judging = std::min(plain_run, 10.0) + 1e-8 * static_cast<double>(job.data.n * job.data.d);
  const double row = 0.2 + std::min(allowance_of(options_, plan.experiment).seconds, 10 * plain_run) / 2;
  const auto rows = std::ranges::count_if(plan.contenders, [&](const Contender& one) { return !is_dropped(job, one); });
  return judging + static_cast<double>(rows) * row;
}

void Progress::begin(const Plan& plan, const Case& job) {
  ++begun_;
  current_ = weight_of(plan, job);
  if (std::exchange(plan_, &plan) != &plan) common_ = common_fields(plan.all_fields());
  place_ = printable(plan.experiment.name + " " + fields_text(other_fields(fields_of(job), common_)));
  if (!terminal_) fmt::print(stderr, "{}\n", line());
}

std::string Progress::line() const {
  constexpr double prior = 10;
  const auto seconds = std::lround(std::max(left_, 0.0) * (seconds_since(start_) + prior) / (done_ + prior));
  return fmt::format("[{}/{}, about {}:{:02} left] {}", begun_, cases_, seconds / 60, seconds % 60, place_);
}

void Progress::step(std::string_view doing) const {
  if (!terminal_) return;
  const std::size_t width = terminal_width(STDERR_FILENO).value_or(80);
  fmt::print(stderr, "\r{}\033[K", (line() + ": " + printable(doing)).substr(0, width - 1));
}

void Progress::end(bool measured) {
  left_ -= current_;
  if (measured) done_ += current_;
}

void Progress::clear() const {
  if (terminal_) fmt::print(stderr, "\r\033[K");
}

}  // namespace kmbench::bench
