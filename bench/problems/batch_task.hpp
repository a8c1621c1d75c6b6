#pragma once

#include <deque>

#include "bench/run/task.hpp"
#include "bench/verify/kmeans_input.hpp"
#include "bench/verify/kmeans_judge.hpp"

namespace kmbench::bench {

/// Fits of many problems. A few, evenly spread, are judged against the reference, and the worst verdict stands.
class BatchTask final : public Task {
 public:
  /// The input has all the problems' points and weights, and their starts unless the fits are whole.
  BatchTask(KMeansInput input, std::size_t k, const Request& whole, const data::fs::path& scratch);

  [[nodiscard]] int rounds() const override { return input_.options.max_iter; }

 private:
  struct Judged {
    std::size_t problem;
    std::vector<double> start;
    KMeansJudge judge;

    Judged(std::size_t number, std::vector<double> centres, KMeansJob job);
  };

  Judgement judge(const Reply& reply, Worker& worker, std::size_t shift) override;

  KMeansInput input_;
  std::deque<Judged> judged_;
};

}  // namespace kmbench::bench
