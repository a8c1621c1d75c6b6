#pragma once

#include "bench/run/task.hpp"
#include "bench/verify/nearest_judge.hpp"
#include "datasets/table.hpp"

namespace kmbench::bench {

/// A NearestJob that owns its arrays.
struct NearestInput {
  data::Table points;
  int threads = 1;
  std::size_t k = 1;
  data::Table queries{};
  Metric metric = Metric::euclidean;
  std::vector<std::uint8_t> mask{};

  [[nodiscard]] NearestJob job() const { return {points, threads, k, queries, metric, {}, mask}; }
};

class NearestTask final : public Task {
 public:
  NearestTask(NearestInput input, const data::fs::path& scratch, Call call = Call::none);

  [[nodiscard]] bool can_shift(const Reply& /*described*/) const override { return input_.mask.empty(); }
  /// The last one that was judged.
  [[nodiscard]] const NearestAnswer& answer() const { return answer_; }

 private:
  Judgement judge(const Reply& reply, Worker& worker, std::size_t shift) override;

  NearestInput input_;
  NearestJudge judge_;
  NearestResult answer_;
};

}  // namespace kmbench::bench
