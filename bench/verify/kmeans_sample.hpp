// What can be checked of a k-means answer when the reference's run would take too long. docs/method.md has the rules.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "datasets/table.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::bench {

/// A seeded choice of a job's points, as many as the reference labels in a few seconds.
class KMeansSample {
 public:
  /// The job's arrays must outlive the sample.
  KMeansSample(const KMeansJob& job, std::uint64_t seed, std::size_t most_rows = SIZE_MAX);

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] const std::vector<std::size_t>& rows() const { return rows_; }

  /// The contract's label for each of `rows`.
  [[nodiscard]] KMeansResult nearest_labels_for(std::span<const double> centres) const;
  /// An estimate of the whole job's inertia under these centres, each point with its nearest.
  [[nodiscard]] double nearest_inertia(std::span<const double> centres) const;
  /// An estimate of how far the answer's inertia would fall if each point took its nearest centre.
  [[nodiscard]] double excess_inertia(const KMeansAnswer& answer) const;
  /// Names a sampled point whose label is not the contract's for the answer's centres; empty if there is none.
  [[nodiscard]] std::string wrong_label(const KMeansAnswer& answer) const;

 private:
  [[nodiscard]] KMeansJob sampled_job() const;
  [[nodiscard]] double scaled_inertia(std::span<const double> centres, const Labels& labels) const;

  KMeansJob job_;
  std::vector<std::size_t> rows_;
  data::Table points_;
  std::vector<double> weights_;
};

/// The labels that `nearest_labels` gives, found by the engine and checked by the reference on 16 to 256 points.
KMeansResult quickly_nearest_labels(const KMeansJob& job, std::span<const double> centres);

/// Why `after` is not, by the contract, one round on from `before`; empty if no fault was found. Every centre is
/// checked bit for bit, and the labels of each answer on a sample. A fixed point is one round on from itself.
std::string fault_in_round(const KMeansJob& job, const KMeansAnswer& before, const KMeansAnswer& after);

}  // namespace kmbench::bench
