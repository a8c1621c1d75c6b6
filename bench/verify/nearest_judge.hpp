// The verdicts on nearest-neighbour answers. docs/method.md has the rules.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "bench/verify/judgement.hpp"
#include "kmbench/nearest.hpp"

namespace kmbench::bench {

/// Judges answers to one job, each distinct answer once. It checks every distance, and compares as many points with
/// the reference as a few seconds allow: all of a small job, and a seeded sample of a large one.
class NearestJudge {
 public:
  /// The job's points must outlive the judge. Throws InputError if the job is not within the contract.
  explicit NearestJudge(const NearestJob& job);

  /// Every neighbour must be below n. A tie goes to the first row from `shift` on, counting round the end.
  const Judgement& judge(const NearestAnswer& answer, std::size_t shift = 0);

  [[nodiscard]] std::size_t sampled() const { return sample_.size(); }

 private:
  struct Known {
    std::size_t point;
    std::vector<std::uint32_t> nearest;  ///< the first few of those that tie, in order
  };

  [[nodiscard]] std::size_t neighbour_in(const Known& known, std::size_t shift) const;
  [[nodiscard]] Judgement weigh(const NearestAnswer& answer, std::size_t shift) const;

  Points points_;
  std::vector<Known> sample_;
  bool has_ties_ = false;
  std::map<std::uint64_t, Judgement> judged_;
};

}  // namespace kmbench::bench
