#pragma once

#include "bench/run/task.hpp"
#include "bench/verify/assignment_judge.hpp"
#include "bench/verify/kmeans_input.hpp"

namespace kmbench::bench {

/// A call that moves no centre: `predict`, `transform`, or a fit of no rounds. The input's start is the centres.
class AssignmentTask final : public Task {
 public:
  AssignmentTask(KMeansInput input, Call call, const data::fs::path& scratch);

  [[nodiscard]] bool can_shift(const Reply& /*described*/) const override { return true; }

 private:
  [[nodiscard]] bool gives_distances() const { return request().settings.call == Call::transform; }
  /// The contract does not fix the bits of `transform`.
  [[nodiscard]] Verdict best_verdict() const override { return gives_distances() ? Verdict::close : Verdict::exact; }
  Judgement judge(const Reply& reply, Worker& worker, std::size_t shift) override;

  KMeansInput input_;
  AssignmentJudge judge_;
};

}  // namespace kmbench::bench
