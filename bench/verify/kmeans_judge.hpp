// The verdicts on k-means answers. docs/method.md has the rules.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "bench/verify/judgement.hpp"
#include "bench/verify/reference.hpp"

namespace kmbench::bench {

/// Judges answers to one job, each distinct answer once. It knows nothing of the probe, or of what was promised.
class KMeansJudge {
 public:
  /// The job's arrays must outlive the judge.
  explicit KMeansJudge(const KMeansJob& job) : job_(job), reference_(reference_answer(job)) {}

  /// Every label must be below k.
  const Judgement& judge(const KMeansAnswer& answer);

  [[nodiscard]] const ReferenceAnswer& reference() const { return reference_; }

 private:
  Judgement weigh(const KMeansAnswer& answer, bool same_labels);
  double share_differing(const Labels& labels);

  KMeansJob job_;
  ReferenceAnswer reference_;
  std::optional<KMeansResult> reference_labels_;
  std::map<std::uint64_t, Judgement> judged_;
};

}  // namespace kmbench::bench
