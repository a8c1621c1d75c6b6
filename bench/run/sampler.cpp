#include "bench/run/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/record/statistics.hpp"

namespace kmbench::bench {
namespace {

/// A run much shorter than this is at the mercy of one interrupt, so a sample is the median of as many as fill it.
constexpr double sample_seconds = 0.01;
constexpr double most_runs = 200;
/// Drift only cancels between implementations if each is visited more than once.
constexpr double fewest_visits = 3;

}  // namespace

std::size_t Sampler::next_runs() const {
  if (run_seconds_ == 0) return 1;
  const double each = run_seconds_ * static_cast<double>(batch_);
  auto wanted = static_cast<double>(allowance_.samples - count_);
  if (!allowance_.fixed)
    wanted = std::min(wanted, std::max(std::floor((allowance_.seconds - timed_) / each), count_ == 0 ? 1.0 : 0.0));
  if (wanted == 0) return 0;
  if (allowance_.paired) return batch_;
  // Where a visit costs much besides its runs, as with a large input, each takes several samples.
  const double visits = std::clamp(std::floor((allowance_.seconds - wall_ - wanted * each) / overhead_), 1.0, wanted);
  const double most = std::min(std::ceil(static_cast<double>(allowance_.samples) / fewest_visits),
                               std::floor(allowance_.timeout / 4 / each));
  return batch_ * static_cast<std::size_t>(std::clamp(std::ceil(wanted / visits), 1.0, std::max(most, 1.0)));
}

void Sampler::add(const Timings& runs, double wall_seconds) {
  const std::vector<double>& totals = runs.at("total");
  const double timed = std::accumulate(totals.begin(), totals.end(), 0.0);
  const bool first = run_seconds_ == 0;
  run_seconds_ = median(totals);
  overhead_ = std::max(wall_seconds - timed, 1e-6);
  timed_ += timed;
  wall_ += wall_seconds;
  if (first && allowance_.batches && run_seconds_ < sample_seconds / 2) {
    batch_ = static_cast<std::size_t>(std::min(sample_seconds / run_seconds_, most_runs));
    return;
  }
  for (const auto& [phase, times] : runs) {
    for (std::size_t at = 0; at < times.size(); at += batch_)
      samples_[phase].push_back(median(std::span(times).subspan(at, batch_)));
  }
  count_ = samples_.at("total").size();
}

}  // namespace kmbench::bench
