#include "bench/verify/kmeans_judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "bench/support/hash.hpp"
#include "bench/support/text.hpp"
#include "bench/verify/cluster_quality.hpp"

namespace kmbench::bench {
namespace {

constexpr double consistent_within = 1e-4;
constexpr double still_within = 1e-6;
constexpr double close_within = 0.01;

/// Summed as differences from the answer's centres, so that a large common offset costs no precision.
std::vector<double> means_of_labels(const KMeansJob& job, const KMeansAnswer& answer) {
  const std::size_t d = job.points.d;
  std::vector<double> means(answer.centres.size());
  // The slices do not depend on the threads, so a verdict does not. Their sums take at most half a byte a value.
  const std::size_t slices = std::clamp<std::size_t>(job.points.n / (16 * job.k()), 1, 16);
  std::vector<std::vector<double>> parts(slices);
  job.points.visit([&](const auto* x) {
#pragma omp parallel for num_threads(job.threads) if (slices > 1)
    for (std::size_t slice = 0; slice < slices; ++slice) {
      std::vector<double> sums(means.size());
      for (std::size_t i = job.points.n * slice / slices; i < job.points.n * (slice + 1) / slices; ++i) {
        const std::size_t first = answer.labels.at(i) * d;
        const double weight = reference::weight_of(job, i);
        for (std::size_t c = 0; c < d; ++c) sums[first + c] += weight * (x[i * d + c] - answer.centres[first + c]);
      }
      parts[slice] = std::move(sums);
    }
  });
  for (const std::vector<double>& sums : parts) std::ranges::transform(means, sums, means.begin(), std::plus());
  std::vector<double> sizes(job.k());
  for (std::size_t i = 0; i < job.points.n; ++i) sizes[answer.labels.at(i)] += reference::weight_of(job, i);
  for (std::size_t at = 0; at < means.size(); ++at) {
    const double size = sizes[at / d];
    means[at] = answer.centres[at] + (size > 0 ? means[at] / size : 0);
    if (job.integer_centroids && size > 0) means[at] = std::trunc(means[at]);
  }
  for (std::size_t at = 0; job.metric == Metric::cosine && at < means.size(); at += d)
    reference::make_unit(std::span(means).subspan(at, d));
  return means;
}

double sum_of_squares(const KMeansJob& job) {
  const std::vector<double> origin(job.points.d);
  std::vector<std::uint8_t> labels(job.points.n);
  return inertia(job.points, job.weights, origin, {labels.data(), 1, labels.size()}, job.threads);
}

/// Where the right inertia is 0 no relative tolerance helps. This share of the points' sum of squares is what rounding
/// each centre to float32 could cost.
constexpr double float32_rounding = 0x1p-44;
/// Rounding the points to float16 moves a mean by at most 2^-11 of their root mean square, and rounding the mean as
/// much again. A centre that is e from its mean adds e^2 a point to the inertia.
constexpr double float16_rounding = 0x1p-20;

constexpr const char* out_of_range = "a centre is NaN, infinite or beyond 1e100";
constexpr const char* mismatched = "its labels and its centres do not belong together";

bool in_range(std::span<const double> centres) {
  return std::ranges::all_of(centres, [](double x) { return std::abs(x) <= max_magnitude; });
}

double share_unequal(const Labels& labels, const Labels& others, int threads) {
  std::size_t count = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : count) if (labels.n > 1'000'000)
  for (std::size_t i = 0; i < labels.n; ++i) count += labels.at(i) != others.at(i) ? 1 : 0;
  return static_cast<double>(count) / static_cast<double>(labels.n);
}

std::string percent_text(double share) { return figure_text(100 * share) + "%"; }

}  // namespace

std::string fault_in_form(const KMeansJob& job, const KMeansAnswer& answer) {
  if (!in_range(answer.centres)) return out_of_range;
  if (answer.iterations > job.max_iter || answer.iterations < std::min(job.max_iter, 1))
    return fmt::format("it reports {} rounds, and the limit is {}", answer.iterations, job.max_iter);
  return {};
}

KMeansJudge::KMeansJudge(const KMeansJob& job, Standard standard, const Points& held_out)
    : standard_(standard), scaled_(job), job_(scaled_.job()) {
  if (standard == Standard::reference) {
    reference_ = reference_answer(job, job_);
    return;
  }
  validate(job);
  if (standard == Standard::sample) sample_.emplace(job_, 1);
  if (held_out.n == 0) return;
  const KMeansJob unseen{
      .points = held_out, .start = job.start, .max_iter = 0, .threads = job.threads, .metric = job.metric};
  try {
    validate(unseen);
    held_out_.emplace(unseen);
  } catch (const InputError& error) {
    throw InputError(fmt::format("among the {} held-out rows: {}", held_out.n, error.what()));
  }
}

void KMeansJudge::adopt(const KMeansAnswer& answer) {
  reference_ = summary_of_answer(job_, answer);
  reference_labels_.emplace(job_);
  std::memcpy(reference_labels_->labels.data, answer.labels.data, answer.labels.bytes());
  judged_.clear();
}

const Judgement& KMeansJudge::judge(const KMeansAnswer& answer, Leeway leeway) {
  const std::uint64_t labels = hash_of(answer.labels);
  Hash hash;
  hash.add(labels).add(answer.centres).add(static_cast<std::uint64_t>(answer.iterations));
  const auto key = hash.add(&leeway, sizeof leeway).value();
  if (judged_.contains(key)) return judged_[key];
  if (leeway.bounded) return judged_[key] = weigh_bounded(answer);
  if (leeway.approximate || standard_ == Standard::none)
    return judged_[key] = weigh_approximate(answer, leeway.precision);
  Judgement judgement =
      weigh(answer, reference_ && labels == reference_->label_hash, leeway.precision, leeway.may_stop || job_.tol > 0);
  judgement.sampled = sampled();
  return judged_[key] = judgement;
}

Judgement KMeansJudge::weigh_approximate(const KMeansAnswer& answer, Precision precision) const {
  if (!in_range(answer.centres)) return Judgement::wrong(out_of_range);
  if (answer.iterations < 0) return Judgement::wrong(fmt::format("it reports {} rounds", answer.iterations));
  const double own = inertia_of(answer.centres, answer.labels);
  const KMeansResult right = quickly_nearest_labels(job_, answer.centres);
  const double nearest = inertia_of(answer.centres, right.labels);
  const auto own_near = [&](double other) {
    return own <= (1 + close_within) * other ||
           own <= (1 + close_within) * other +
                      sum_of_squares(job_) * (precision == Precision::float16 ? float16_rounding : float32_rounding);
  };
  // Labels from before the last update belong to their means. So does one label for all, but it is nearly always wrong.
  const auto are_stale = [&] {
    return own_near(inertia_of(means_of_labels(job_, answer), answer.labels)) &&
           (own <= 1.25 * nearest || share_unequal(answer.labels, right.labels, job_.threads) <= 0.75);
  };
  if (!own_near(nearest) && !are_stale()) return Judgement::wrong(mismatched);
  Judgement judgement{.verdict = Verdict::approximate, .inertia = nearest};
  if (reference_ && reference_->inertia > 0) judgement.inertia_ratio = nearest / reference_->inertia;
  if (standard_ == Standard::none) judgement.balance = balance_of(right.labels, job_.k());
  if (held_out_) judgement.held_out = held_out_loss(held_out_->job(), answer.centres);
  return judgement;
}

/// Its inertia is that of its own labels, whose means its centres must be near.
Judgement KMeansJudge::weigh_bounded(const KMeansAnswer& answer) const {
  if (!in_range(answer.centres)) return Judgement::wrong(out_of_range);
  const double own = inertia_of(answer.centres, answer.labels);
  const double of_means = inertia_of(means_of_labels(job_, answer), answer.labels);
  if (own > 1.25 * of_means + sum_of_squares(job_) * float32_rounding) return Judgement::wrong(mismatched);
  return {.verdict = Verdict::approximate, .inertia = own, .balance = balance_of(answer.labels, job_.k())};
}

double KMeansJudge::inertia_of(std::span<const double> centres, const Labels& labels) const {
  return inertia(job_.points, job_.weights, centres, labels, job_.threads);
}

double KMeansJudge::share_differing(const Labels& labels) {
  if (!reference_labels_) reference_labels_ = nearest_labels(job_, reference_->centres);
  return share_unequal(labels, reference_labels_->labels, job_.threads);
}

/// For a consistent answer with no other to set it against. A round that is far from a fixed point lowers the inertia.
Judgement KMeansJudge::weigh_alone(const KMeansAnswer& answer, double own, double of_means) const {
  if (own > (1 + close_within) * of_means &&
      sample_->nearest_inertia(answer.centres) > (1 - consistent_within) * sample_->nearest_inertia(job_.start)) {
    return {Verdict::wrong, "its centres are no better than the start, and far from a fixed point", own};
  }
  return {Verdict::close, "there is no exact answer to compare it with", own};
}

Judgement KMeansJudge::weigh(const KMeansAnswer& answer, bool same_labels, Precision precision, bool may_stop) {
  if (same_labels && answer.iterations == reference_->iterations &&
      std::ranges::equal(answer.centres, reference_->centres)) {
    return {Verdict::exact, {}, reference_->inertia, 1, 0};
  }
  if (std::string fault = fault_in_form(job_, answer); !fault.empty()) return Judgement::wrong(std::move(fault));

  const double own = inertia_of(answer.centres, answer.labels);
  const double nearest = sample_ ? own - sample_->excess_inertia(answer)
                                 : inertia_of(answer.centres, nearest_labels(job_, answer.centres).labels);
  const double of_means = inertia_of(means_of_labels(job_, answer), answer.labels);
  const bool may_be_zero = !reference_ || reference_->inertia == 0;
  const bool float16 = precision == Precision::float16;
  const double squares = may_be_zero || float16 ? sum_of_squares(job_) : 0;
  const double floor = may_be_zero ? squares * float32_rounding : 0;
  const double rounding = float16 ? squares * float16_rounding : floor;
  const auto own_within = [&](double other, double share) { return std::abs(own - other) <= share * other + rounding; };

  Judgement judgement{.inertia = own};
  if (reference_) judgement.labels_differ = same_labels ? 0 : share_differing(answer.labels);
  if (reference_ && reference_->inertia > 0) judgement.inertia_ratio = nearest / reference_->inertia;
  const std::string_view standard = sample_ ? "the first exact answer" : "the reference";
  const bool labels_are_nearest = own_within(nearest, consistent_within);
  if (!labels_are_nearest && !own_within(of_means, consistent_within)) {
    judgement.reason = mismatched;
  } else if (answer.iterations < job_.max_iter && !may_stop &&
             !(labels_are_nearest && own_within(of_means, still_within))) {
    judgement.reason =
        fmt::format("it stopped after {} of {} rounds, short of a fixed point", answer.iterations, job_.max_iter);
  } else if (!reference_) {
    return weigh_alone(answer, own, of_means + rounding);
  } else if (std::abs(nearest - reference_->inertia) <= close_within * reference_->inertia + floor) {
    judgement.verdict = Verdict::close;
    judgement.reason = fmt::format("it differs from {}: {} rounds against {}, and {} of the labels", standard,
                                   answer.iterations, reference_->iterations, percent_text(*judgement.labels_differ));
  } else {
    judgement.verdict = Verdict::drifted;
    judgement.reason =
        fmt::format("its centres' inertia is {:.6g}, and {}'s {:.6g}", nearest, standard, reference_->inertia);
  }
  return judgement;
}

}  // namespace kmbench::bench
