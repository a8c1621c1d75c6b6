#include "bench/verify/kmeans_sample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "bench/verify/reference.hpp"
#include "bench/verify/sampled_row.hpp"
#include "impls/reference/rules.hpp"
#include "kmbench/engine.hpp"

namespace kmbench::bench {
namespace {

/// Coordinates that the reference may compare for one sample, whatever the machine.
constexpr std::size_t steps_for_a_sample = 5'000'000'000;
constexpr std::size_t fewest_sampled = 1024;

/// The contract's update of the answer's centres. It takes a cluster at a time, so it holds only d sums a thread.
std::vector<double> exact_means(const KMeansJob& job, const KMeansAnswer& answer) {
  const std::size_t d = job.points.d;
  std::vector<std::vector<std::size_t>> members(job.k());
  for (std::size_t i = 0; i < job.points.n; ++i) members[answer.labels.at(i)].push_back(i);
  std::vector<double> means(answer.centres.begin(), answer.centres.end());
#pragma omp parallel for num_threads(job.threads) schedule(dynamic)
  for (std::size_t j = 0; j < members.size(); ++j) {
    reference::ClusterTotal total(job);
    job.points.visit([&](const auto* x) {
      for (const std::size_t i : members[j]) total.add(x, i);
    });
    total.move(std::span(means).subspan(j * d, d));
  }
  return means;
}

/// On the GPU if that is quicker, and the workers have left room there. Both backends give the same labels, and the
/// context takes its memory with it.
std::vector<std::uint32_t> engine_labels(const KMeansJob& job, std::span<const double> centres) {
  const Context context({.backend = fastest_kmeans_backend(shape_of(job), 0), .threads = job.threads});
  return predict(PreparedData(context, view_of(job.points)), centres);
}

}  // namespace

KMeansSample::KMeansSample(const KMeansJob& job, std::uint64_t seed, std::size_t most_rows)
    : job_(job),
      rows_(std::min({job.points.n, most_rows, std::max(fewest_sampled, steps_for_a_sample / job.start.size())})) {
  const std::size_t n = job.points.n;
  const std::size_t d = job.points.d;
  points_ = data::make_table(job.points.type, size(), d, [&](auto* out) {
    const auto* x = static_cast<const Pointee<decltype(out)>*>(job.points.data);
    for (std::size_t s = 0; s < size(); ++s) {
      rows_[s] = sampled_row(s, size(), n, seed);
      std::copy_n(x + rows_[s] * d, d, out + s * d);
      if (!job.weights.empty()) weights_.push_back(job.weights[rows_[s]]);
    }
  });
}

KMeansJob KMeansSample::sampled_job() const {
  KMeansJob job = job_;
  job.points = static_cast<const Points&>(points_);
  job.weights = weights_;
  return job;
}

double KMeansSample::scaled_inertia(std::span<const double> centres, const Labels& labels) const {
  return inertia(points_, weights_, centres, labels, job_.threads) * static_cast<double>(job_.points.n) /
         static_cast<double>(size());
}

KMeansResult KMeansSample::nearest_labels_for(std::span<const double> centres) const {
  return nearest_labels(sampled_job(), centres);
}

double KMeansSample::nearest_inertia(std::span<const double> centres) const {
  return scaled_inertia(centres, nearest_labels_for(centres).labels);
}

double KMeansSample::excess_inertia(const KMeansAnswer& answer) const {
  const KMeansResult own(sampled_job());
  for (std::size_t s = 0; s < size(); ++s) own.labels.set(s, answer.labels.at(rows_[s]));
  return scaled_inertia(answer.centres, own.labels) - nearest_inertia(answer.centres);
}

std::string KMeansSample::wrong_label(const KMeansAnswer& answer) const {
  const KMeansResult right = nearest_labels_for(answer.centres);
  for (std::size_t s = 0; s < size(); ++s) {
    if (answer.labels.at(rows_[s]) == right.labels.at(s)) continue;
    return fmt::format("after {} rounds point {} has the label {}, and its nearest centre is {}", answer.iterations,
                       rows_[s], answer.labels.at(rows_[s]), right.labels.at(s));
  }
  return {};
}

KMeansResult quickly_nearest_labels(const KMeansJob& job, std::span<const double> centres) {
  const std::size_t checked_rows = std::clamp<std::size_t>(steps_for_a_sample / 10 / centres.size(), 16, 256);
  const std::vector<std::uint32_t> labels = engine_labels(job, centres);
  KMeansResult result(job);
  std::ranges::copy(centres, result.centres.begin());
  for (std::size_t i = 0; i < labels.size(); ++i) result.labels.set(i, labels[i]);
  if (const std::string fault = KMeansSample(job, 1, checked_rows).wrong_label(result); !fault.empty())
    throw std::logic_error("the judge's own labels are wrong: " + fault);
  return result;
}

std::string fault_in_round(const KMeansJob& job, const KMeansAnswer& before, const KMeansAnswer& after) {
  const std::vector<double> means = exact_means(job, before);
  if (const auto wrong = std::ranges::mismatch(means, after.centres).in1; wrong != means.end()) {
    return fmt::format("after {} rounds centre {} is not the exact mean of its points", after.iterations,
                       static_cast<std::size_t>(wrong - means.begin()) / job.points.d);
  }
  const std::string fault = KMeansSample(job, 1).wrong_label(after);
  return fault.empty() ? KMeansSample(job, 2).wrong_label(before) : fault;
}

}  // namespace kmbench::bench
