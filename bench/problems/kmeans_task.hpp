#pragma once

#include "bench/run/task.hpp"
#include "bench/verify/kmeans_input.hpp"
#include "bench/verify/kmeans_judge.hpp"

namespace kmbench::bench {

/// That request, for this input.
Request request_for(const KMeansInput& input, Request request);

/// One that does not promise the engine's bits has a start of its own in a whole fit.
Leeway leeway_for(const Reply& described, const FitSettings& settings);

class KMeansTask final : public Task {
 public:
  /// For a whole fit, `whole` has the settings, and how the input's start was chosen.
  KMeansTask(KMeansInput input, const data::fs::path& scratch, Standard standard = Standard::reference,
             const Request& whole = {});

  [[nodiscard]] int rounds() const override {
    return judge_.reference() ? reference().iterations : input_.options.max_iter;
  }
  [[nodiscard]] bool awaits_exact_answer() const override {
    return judge_.standard() == Standard::sample && !judge_.reference();
  }
  [[nodiscard]] bool can_shift(const Reply& described) const override;
  std::string fault_on_decoy(Worker& worker) override;
  /// If there is one.
  [[nodiscard]] const ReferenceAnswer& reference() const { return *judge_.reference(); }
  /// The last one that was judged.
  [[nodiscard]] const KMeansAnswer& answer() const { return answer_; }

 private:
  Judgement judge(const Reply& reply, Worker& worker, std::size_t shift) override;
  void read_answer(const Reply& reply, KMeansAnswer& answer, std::size_t shift = 0) const;
  /// Has the worker do the job with one round fewer, and checks the step from that answer to `answer_`.
  std::string fault_in_last_round(Worker& worker);

  KMeansInput input_;
  KMeansJudge judge_;
  KMeansResult answer_;
};

}  // namespace kmbench::bench
