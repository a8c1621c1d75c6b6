#pragma once

#include "bench/run/task.hpp"
#include "bench/verify/kmeans_input.hpp"
#include "bench/verify/kmeans_judge.hpp"

namespace kmbench::bench {

class KMeansTask final : public Task {
 public:
  KMeansTask(KMeansInput input, const data::fs::path& scratch);

  [[nodiscard]] int rounds() const override { return reference().iterations; }
  [[nodiscard]] const ReferenceAnswer& reference() const { return judge_.reference(); }
  /// The last one that was judged.
  [[nodiscard]] const KMeansAnswer& answer() const { return answer_; }

 private:
  Judgement judge(const Reply& reply) override;

  KMeansInput input_;
  KMeansJudge judge_;
  KMeansResult answer_;
};

}  // namespace kmbench::bench
