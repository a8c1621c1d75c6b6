// The verdicts on k-means answers. docs/method.md has the rules.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "bench/verify/judgement.hpp"
#include "bench/verify/kmeans_sample.hpp"
#include "bench/verify/reference.hpp"
#include "impls/reference/rules.hpp"

namespace kmbench::bench {

/// Why the answer's centres or round count are impossible for the job; empty if they are not.
std::string fault_in_form(const KMeansJob& job, const KMeansAnswer& answer);

/// What answers are set against.
enum class Standard : std::uint8_t {
  reference,
  sample,  ///< the reference is not run, and no answer is exact until one is adopted
  none,    ///< every answer is approximate
};

/// What one worker's answer is excused.
struct Leeway {
  Precision precision = Precision::float32;  ///< in float16, consistency allows for points and centres so rounded
  bool may_stop = false;                     ///< it may end before the limit and short of a fixed point
  bool approximate = false;                  ///< it may have had another start, and any algorithm
  bool bounded = false;                      ///< the clusters' sizes are bounded, so its labels need not be the nearest
};

/// Judges answers to one job, each distinct answer once. It knows nothing of the probe, or of what was promised.
class KMeansJudge {
 public:
  /// The job's arrays, and any held-out rows, must outlive the judge. Throws InputError if they are not within the
  /// contract.
  explicit KMeansJudge(const KMeansJob& job, Standard standard = Standard::reference, const Points& held_out = {});

  /// Every label must be below k.
  const Judgement& judge(const KMeansAnswer& answer, Leeway leeway = {});

  [[nodiscard]] Standard standard() const { return standard_; }

  /// With its rows as the rounds take them.
  [[nodiscard]] const KMeansJob& job() const { return job_; }

  /// Takes an answer that passed `fault_in_round` in place of the reference's.
  void adopt(const KMeansAnswer& answer);

  [[nodiscard]] const std::optional<ReferenceAnswer>& reference() const { return reference_; }
  /// How many points the sample has; 0 when the reference was run.
  [[nodiscard]] std::size_t sampled() const { return sample_ ? sample_->size() : 0; }

 private:
  Judgement weigh(const KMeansAnswer& answer, bool same_labels, Precision precision, bool may_stop);
  [[nodiscard]] Judgement weigh_approximate(const KMeansAnswer& answer, Precision precision) const;
  [[nodiscard]] Judgement weigh_bounded(const KMeansAnswer& answer) const;
  [[nodiscard]] Judgement weigh_alone(const KMeansAnswer& answer, double own, double of_means) const;
  [[nodiscard]] double inertia_of(std::span<const double> centres, const Labels& labels) const;
  double share_differing(const Labels& labels);

  Standard standard_;
  reference::ScaledJob scaled_;
  KMeansJob job_;
  std::optional<reference::ScaledJob> held_out_;
  std::optional<KMeansSample> sample_;
  std::optional<ReferenceAnswer> reference_;
  std::optional<KMeansResult> reference_labels_;
  std::map<std::uint64_t, Judgement> judged_;
};

}  // namespace kmbench::bench
