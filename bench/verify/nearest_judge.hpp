// The verdicts on nearest-neighbour answers. docs/method.md has the rules.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "bench/verify/judgement.hpp"
#include "impls/reference/neighbour.hpp"

namespace kmbench::bench {

/// Judges answers to one job, each distinct answer once. It checks every distance, and compares as many queries with
/// the reference as a few seconds allow: all of a small job, and a seeded sample of a large one.
class NearestJudge {
 public:
  /// The job's arrays must outlive the judge. Throws InputError if the job is not within the contract.
  explicit NearestJudge(const NearestJob& job);

  /// Every neighbour must be below n. A tie goes to the first row from `shift` on, counting round the end.
  /// In float16, an answer may be as far off as rounding the points and the queries to that type makes it.
  const Judgement& judge(const NearestAnswer& answer, std::size_t shift = 0, Precision precision = Precision::float32);

  [[nodiscard]] std::size_t sampled() const { return sample_.size(); }

 private:
  struct Known {
    std::size_t query = 0;
    std::vector<reference::Found> nearest;  ///< k, and some that tie with the last
    bool has_all_ties = false;
  };

  [[nodiscard]] std::vector<reference::Found> right_for(const Known& known, std::size_t shift) const;
  [[nodiscard]] Verdict agreement(double given, double squared, const std::vector<double>& query) const;
  [[nodiscard]] Judgement weigh_row(const NearestAnswer& answer, std::size_t row, std::size_t shift) const;
  [[nodiscard]] Judgement weigh_known(const NearestAnswer& answer, const Known& known, std::size_t shift) const;
  [[nodiscard]] Judgement weigh(const NearestAnswer& answer, std::size_t shift) const;
  [[nodiscard]] std::string name_of_row(std::size_t row) const;

  reference::Search search_;
  NearestJob job_;
  std::vector<Known> sample_;
  double most_off_ = HUGE_VAL;
  bool has_ties_ = false;
  Precision precision_ = Precision::float32;  ///< of the answer that is being judged
  std::map<std::uint64_t, Judgement> judged_;
};

}  // namespace kmbench::bench
