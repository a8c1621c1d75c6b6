#include "bench/verify/assignment_judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/verify/kmeans_sample.hpp"
#include "bench/verify/tolerances.hpp"
#include "impls/reference/rules.hpp"

namespace kmbench::bench {
namespace {

constexpr std::size_t most_sampled = 4096;
/// The shares by which wrong labels may raise the inertia.
constexpr double close_excess = 1e-4;
constexpr double drifted_excess = 0.01;

template <class T>
double squared_norm(const T* row, std::size_t d) {
  return std::accumulate(row, row + d, 0.0, [](double sum, double x) { return sum + x * x; });
}

}  // namespace

AssignmentJudge::AssignmentJudge(const KMeansJob& job) : job_(job) {
  const KMeansSample sample(job, 1, most_sampled);
  rows_ = sample.rows();
  const KMeansResult right = sample.nearest_labels_for(job.start);
  for (std::size_t s = 0; s < rows_.size(); ++s) nearest_.push_back(right.labels.at(s));
}

double AssignmentJudge::squared(std::size_t row, std::size_t centre) const {
  const std::size_t d = job_.points.d;
  return job_.points.visit(
      [&](const auto* x) { return reference::squared_distance(x + row * d, &job_.start[centre * d], d); });
}

Judgement AssignmentJudge::judge_labels(const Labels& labels) const {
  double own = 0;
  double least = 0;
  std::size_t differing = 0;
  for (std::size_t s = 0; s < rows_.size(); ++s) {
    own += squared(rows_[s], labels.at(rows_[s]));
    least += squared(rows_[s], nearest_[s]);
    differing += labels.at(rows_[s]) != nearest_[s] ? 1 : 0;
  }
  Judgement judgement{.verdict = Verdict::exact,
                      .labels_differ = static_cast<double>(differing) / static_cast<double>(rows_.size()),
                      .sampled = sampled()};
  if (differing == 0) return judgement;
  judgement.verdict = own <= (1 + close_excess) * least     ? Verdict::close
                      : own <= (1 + drifted_excess) * least ? Verdict::drifted
                                                            : Verdict::wrong;
  judgement.reason =
      fmt::format("{} of {} labels are not the nearest centre's, and their inertia is {:.6g}, not {:.6g}", differing,
                  rows_.size(), own, least);
  return judgement;
}

Judgement AssignmentJudge::judge_distances(const Points& distances, std::size_t shift, Precision precision) const {
  const std::size_t n = job_.points.n;
  const std::size_t d = job_.points.d;
  const std::size_t k = job_.k();
  std::vector<Judgement> verdicts(rows_.size(), {.verdict = Verdict::close});
#pragma omp parallel for num_threads(job_.threads)
  for (std::size_t s = 0; s < rows_.size(); ++s) {
    const std::size_t row = rows_[s];
    const double norm = job_.points.visit([&](const auto* x) { return squared_norm(x + row * d, d); });
    for (std::size_t j = 0; j < k && verdicts[s].verdict != Verdict::wrong; ++j) {
      const double given = distances.visit([&](const auto* x) -> double { return x[(row + n - shift) % n * k + j]; });
      const double right = std::sqrt(squared(row, j));
      if (std::abs(given - right) <= distance_tolerance * right) continue;
      const double allowed = product_tolerance(precision) * (norm + squared_norm(&job_.start[j * d], d));
      verdicts[s] = given >= 0 && std::abs(given * given - right * right) <= allowed
                        ? Judgement{Verdict::drifted, "its distances are only as near as a matrix product gives"}
                        : Judgement::wrong(fmt::format("point {} is {} from centre {}, not {}", row, right, j, given));
    }
  }
  Judgement worst = std::ranges::min(verdicts, {}, &Judgement::verdict);
  worst.sampled = sampled();
  return worst;
}

}  // namespace kmbench::bench
