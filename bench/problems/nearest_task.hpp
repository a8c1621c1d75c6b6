#pragma once

#include "bench/run/task.hpp"
#include "bench/verify/nearest_judge.hpp"
#include "datasets/table.hpp"

namespace kmbench::bench {

class NearestTask final : public Task {
 public:
  NearestTask(data::Table points, int threads, const data::fs::path& scratch);

  [[nodiscard]] bool can_shift(const Reply& /*described*/) const override { return true; }
  /// The last one that was judged.
  [[nodiscard]] const NearestAnswer& answer() const { return answer_; }

 private:
  Judgement judge(const Reply& reply, Worker& worker, std::size_t shift) override;

  data::Table points_;
  NearestJudge judge_;
  NearestResult answer_;
};

}  // namespace kmbench::bench
