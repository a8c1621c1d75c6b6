#include "bench/run/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/record/statistics.hpp"

namespace kmbench::bench {
namespace {

/// A run much shorter than this is at the mercy of one interrupt, so a sample is the median of as many as fill it.
constexpr double sample_seconds = 0.01;
/// A worker that has rested has cold caches, empty pools and sleeping threads, which shows in a run shorter than this.
constexpr double short_seconds = 0.2;
/// The fewest that give an interval.
constexpr std::size_t enough_samples = 6;
/// Drift only cancels between implementations if each is visited more than once.
constexpr double fewest_visits = 3;

}  // namespace

std::size_t Sampler::batch_for(double run_seconds) const {
  return static_cast<std::size_t>(
      std::clamp(sample_seconds / run_seconds, 1.0, static_cast<double>(allowance_.most_runs)));
}

double Sampler::samples_wanted() const {
  const auto left = static_cast<double>(allowance_.samples - count());
  if (allowance_.fixed) return left;
  const double each = run_seconds_ * static_cast<double>(batch_);
  const double for_interval = static_cast<double>(enough_samples) - static_cast<double>(count());
  // Samples beyond those that give an interval narrow it slowly, so they get a tenth of the budget. A row that cannot
  // reach an interval at all gets no more than that either.
  const double least = needs_interval_ || for_interval * each <= allowance_.seconds - timed_ ? for_interval : 0;
  return std::min(left,
                  std::max({least, std::floor((allowance_.seconds / 10 - timed_) / each), count() == 0 ? 1.0 : 0.0}));
}

std::size_t Sampler::next_runs() const {
  if (is_new()) return 1;
  const double wanted = samples_wanted();
  if (wanted == 0) return 0;
  if (allowance_.paired) return rehearsals_ + batch_;
  // Where a visit costs much besides its runs, as with a large input, each takes several samples.
  const double each = run_seconds_ * static_cast<double>(batch_);
  const double visits = std::clamp(std::floor((allowance_.seconds / 10 - wall_) / (overhead_ + each)), 1.0, wanted);
  const double most = std::min(std::ceil((wanted + static_cast<double>(count())) / fewest_visits),
                               std::floor(allowance_.timeout / 4 / each));
  const double samples =
      allowance_.fixed && overhead_ < 0.1 + each ? 1 : std::clamp(std::ceil(wanted / visits), 1.0, std::max(most, 1.0));
  return rehearsals_ + batch_ * static_cast<std::size_t>(samples);
}

void Sampler::add_medians(const Timings& runs, Timings& samples) const {
  for (const auto& [name, values] : runs) {
    for (std::size_t at = rehearsals_; at < values.size(); at += batch_)
      samples[name].push_back(median(std::span(values).subspan(at, batch_)));
  }
}

void Sampler::add(const Reply& reply, double wall_seconds) {
  const auto totals = std::span(reply.seconds.at("total")).subspan(rehearsals_);
  const double timed = std::accumulate(totals.begin(), totals.end(), 0.0);
  const bool first = is_new();
  run_seconds_ = median(totals);
  overhead_ = std::max(wall_seconds - timed, 0.0);
  wall_ += wall_seconds;
  // One stall in the run that sized the batch would leave every sample open to the next stall, so the row starts
  // afresh.
  const bool misjudged = !first && !allowance_.paired && batch_for(run_seconds_) > 3 * batch_;
  if ((first && run_seconds_ < short_seconds) || misjudged) {
    rehearsals_ = 1;
    batch_ = batch_for(run_seconds_);
    samples_.clear();
    counters_.clear();
    timed_ = 0;
    return;
  }
  timed_ += timed;
  add_medians(reply.seconds, samples_);
  add_medians(reply.counters, counters_);
}

}  // namespace kmbench::bench
