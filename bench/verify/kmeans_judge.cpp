#include "bench/verify/kmeans_judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/support/hash.hpp"
#include "bench/support/text.hpp"

namespace kmbench::bench {
namespace {

constexpr double consistent_within = 1e-4;
constexpr double still_within = 1e-6;
constexpr double close_within = 0.01;

/// Summed as differences from the answer's centres, so that a large common offset costs no precision.
std::vector<double> means_of_labels(const KMeansJob& job, const KMeansAnswer& answer) {
  const std::size_t d = job.points.d;
  std::vector<double> means(answer.centres.size());
  // A fixed number of slices, so that a verdict does not depend on the threads.
  const std::size_t slices = job.points.n > 1000 * job.k() ? 16 : 1;
  std::vector<std::vector<double>> parts(slices);
  job.points.visit_any([&](const auto* x) {
#pragma omp parallel for num_threads(job.threads) if (slices > 1)
    for (std::size_t slice = 0; slice < slices; ++slice) {
      std::vector<double> sums(means.size());
      for (std::size_t i = job.points.n * slice / slices; i < job.points.n * (slice + 1) / slices; ++i) {
        const std::size_t first = answer.labels.at(i) * d;
        for (std::size_t c = 0; c < d; ++c) sums[first + c] += x[i * d + c] - answer.centres[first + c];
      }
      parts[slice] = std::move(sums);
    }
  });
  for (const std::vector<double>& sums : parts) std::ranges::transform(means, sums, means.begin(), std::plus());
  const std::vector<std::size_t> sizes = cluster_sizes(answer.labels, job.k());
  for (std::size_t at = 0; at < means.size(); ++at) {
    const auto size = static_cast<double>(sizes[at / d]);
    means[at] = answer.centres[at] + (size > 0 ? means[at] / size : 0);
    if (job.integer_centroids && size > 0) means[at] = std::trunc(means[at]);
  }
  return means;
}

/// Where the right inertia is 0 no relative tolerance helps. This is what rounding each centre to float32 could cost.
double rounding_floor(const KMeansJob& job) {
  double squares = 0;
  job.points.visit_any([&](const auto* x) {
    for (std::size_t at = 0; at < job.points.n * job.points.d; ++at) squares += static_cast<double>(x[at]) * x[at];
  });
  return squares * 0x1p-44;
}

std::string percent_text(double share) { return figure_text(100 * share) + "%"; }

}  // namespace

const Judgement& KMeansJudge::judge(const KMeansAnswer& answer) {
  const std::uint64_t labels = hash_of(answer.labels);
  const auto key = Hash().add(labels).add(answer.centres).add(static_cast<std::uint64_t>(answer.iterations)).value();
  if (!judged_.contains(key)) judged_[key] = weigh(answer, labels == reference_.label_hash);
  return judged_[key];
}

double KMeansJudge::share_differing(const Labels& labels) {
  if (!reference_labels_) reference_labels_ = nearest_labels(job_, reference_.centres);
  std::size_t count = 0;
#pragma omp parallel for num_threads(job_.threads) reduction(+ : count) if (labels.n > 1'000'000)
  for (std::size_t i = 0; i < labels.n; ++i) count += labels.at(i) != reference_labels_->labels.at(i) ? 1 : 0;
  return static_cast<double>(count) / static_cast<double>(labels.n);
}

Judgement KMeansJudge::weigh(const KMeansAnswer& answer, bool same_labels) {
  if (same_labels && answer.iterations == reference_.iterations &&
      std::ranges::equal(answer.centres, reference_.centres)) {
    return {Verdict::exact, {}, reference_.inertia, 1, 0};
  }
  if (!std::ranges::all_of(answer.centres, [](double x) { return std::abs(x) <= max_magnitude; })) {
    return Judgement::wrong("a centre is NaN, infinite or beyond 1e100");
  }
  if (answer.iterations > job_.max_iter || answer.iterations < std::min(job_.max_iter, 1)) {
    return Judgement::wrong(fmt::format("it reports {} rounds, and the limit is {}", answer.iterations, job_.max_iter));
  }

  const double own = inertia(job_.points, answer.centres, answer.labels, job_.threads);
  const double nearest =
      inertia(job_.points, answer.centres, nearest_labels(job_, answer.centres).labels, job_.threads);
  const double of_means = inertia(job_.points, means_of_labels(job_, answer), answer.labels, job_.threads);
  const double floor = reference_.inertia == 0 ? rounding_floor(job_) : 0;
  const auto within = [&](double a, double b, double share) { return std::abs(a - b) <= share * b + floor; };

  Judgement judgement{.inertia = own, .labels_differ = same_labels ? 0 : share_differing(answer.labels)};
  if (reference_.inertia > 0) judgement.inertia_ratio = nearest / reference_.inertia;
  const bool labels_are_nearest = within(own, nearest, consistent_within);
  if (!labels_are_nearest && !within(own, of_means, consistent_within)) {
    judgement.reason = "its labels and its centres do not belong together";
  } else if (answer.iterations < job_.max_iter && !(labels_are_nearest && within(own, of_means, still_within))) {
    judgement.reason =
        fmt::format("it stopped after {} of {} rounds, short of a fixed point", answer.iterations, job_.max_iter);
  } else if (within(nearest, reference_.inertia, close_within)) {
    judgement.verdict = Verdict::close;
    judgement.reason = fmt::format("it differs from the reference: {} rounds against {}, and {} of the labels",
                                   answer.iterations, reference_.iterations, percent_text(*judgement.labels_differ));
  } else {
    judgement.verdict = Verdict::drifted;
    judgement.reason =
        fmt::format("its centres' inertia is {:.6g}, and the reference's {:.6g}", nearest, reference_.inertia);
  }
  return judgement;
}

}  // namespace kmbench::bench
