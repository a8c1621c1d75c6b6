#pragma once

#include "bench/run/task.hpp"
#include "bench/verify/kmeans_input.hpp"
#include "bench/verify/kmeans_judge.hpp"

namespace kmbench::bench {

/// That request, for this input.
Request request_for(const KMeansInput& input, Request request);

class KMeansTask final : public Task {
 public:
  /// With `on_sample` the reference is not run. For a whole fit, `whole` has the settings, and how the input's start
  /// was chosen.
  KMeansTask(KMeansInput input, const data::fs::path& scratch, bool on_sample = false, const Request& whole = {});

  [[nodiscard]] int rounds() const override {
    return judge_.reference() ? reference().iterations : input_.options.max_iter;
  }
  [[nodiscard]] bool awaits_exact_answer() const override { return !judge_.reference(); }
  /// Unless it awaits an exact answer.
  [[nodiscard]] const ReferenceAnswer& reference() const { return *judge_.reference(); }
  /// The last one that was judged.
  [[nodiscard]] const KMeansAnswer& answer() const { return answer_; }

 private:
  Judgement judge(const Reply& reply, Worker& worker) override;
  void read_answer(const Reply& reply, KMeansAnswer& answer) const;
  /// Has the worker do the job with one round fewer, and checks the step from that answer to `answer_`.
  std::string fault_in_last_round(Worker& worker);

  KMeansInput input_;
  KMeansJudge judge_;
  KMeansResult answer_;
};

}  // namespace kmbench::bench
