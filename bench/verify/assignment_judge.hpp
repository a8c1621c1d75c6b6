// The verdicts on labels and distances for given centres.
//
// Labels are `exact` if all are the reference's, `close` if their inertia is within 1e-4 of its, and `drifted` within
// 1%. Distances are never `exact`, since the contract does not fix their bits. They are `close` within 1e-5, and
// `drifted` if each square is within 2^-17 of the sum of the two squared norms.
#pragma once

#include <vector>

#include "bench/verify/judgement.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::bench {

/// Checks a seeded sample of the points against the job's start. The sample of a small job is all of it.
class AssignmentJudge {
 public:
  /// The job is Euclidean, and its arrays must outlive the judge.
  explicit AssignmentJudge(const KMeansJob& job);

  /// Every label must be below k.
  [[nodiscard]] Judgement judge_labels(const Labels& labels) const;
  /// Row i of `distances` has those of point (i + shift) mod n from each centre.
  [[nodiscard]] Judgement judge_distances(const Points& distances, std::size_t shift, Precision precision) const;

  /// How many points are checked; 0 if all are.
  [[nodiscard]] std::size_t sampled() const { return rows_.size() < job_.points.n ? rows_.size() : 0; }

 private:
  /// From point `row` to a centre.
  [[nodiscard]] double squared(std::size_t row, std::size_t centre) const;

  KMeansJob job_;
  std::vector<std::size_t> rows_;
  std::vector<std::size_t> nearest_;  ///< the reference's label for each of `rows_`
};

}  // namespace kmbench::bench
