// What the CPU's and the GPU's `int8` share above their kernels.
#pragma once

#include "kmbench/shape.hpp"
#include "library/kmeans/job.hpp"
#include "library/kmeans/skipping.hpp"

namespace kmbench::engine::int8 {

inline constexpr const char* takes = "up to 65,536 columns and 4,194,304 centres, which start near the points";

constexpr bool can_take(const Shape& shape) { return shape.d <= most_columns && shape.k <= most_centres; }

/// The rechecked distances at which a round gives up. `scoring` of them take as long as the next strategy needs for a
/// point. A whole shortlist of stale bounds says nothing against the product.
inline std::size_t most_work(const Job& job, const Plan& plan, std::size_t scoring) {
  return job.is_forced() ? SIZE_MAX : job.points.n * (scoring + 8 + (plan.afresh ? 0 : shortlist_size));
}

enum class Outcome : std::uint8_t {
  gave_up,  ///< the product left too many candidates; the centres are as they were, and the labels are spoilt
  still,
  moved,
};

/// A strategy's `run`. `rounds.pack()` returns false if the bound does not hold for the start. `rounds.round(updates,
/// number)` assigns the points, and with `updates` moves the centres.
///
/// It adds across the ranks once a round, just as the strategies after it do, and gives up only before that. So each
/// rank may choose, and give up, by itself.
template <class Rounds>
bool run_rounds(const Job& job, Rounds& rounds, KMeansAnswer& answer) {
  if (!rounds.pack()) return false;
  while (!answer.converged) {
    const bool updates = answer.iterations < job.round_limit();
    const Outcome outcome = rounds.round(updates, answer.iterations + 1);
    if (outcome == Outcome::gave_up) return false;
    if (!updates) break;
    answer.converged = outcome == Outcome::still;
    job.report(++answer.iterations);
  }
  return true;
}

}  // namespace kmbench::engine::int8
