// Rules 4 and 5 of the contract, for implementations whose host drives the rounds.
#pragma once

#include "kmbench/kmeans.hpp"

namespace kmbench {

/// Calls `round`, which returns whether a centre moved, until none does or the limit is reached. At the limit the
/// labels belong to the centres before the last move, so `assign` is called once more.
template <class Round, class Assign>
void run_rounds(const KMeansJob& job, KMeansAnswer& answer, const Round& round, const Assign& assign) {
  answer.iterations = 0;
  answer.converged = false;
  while (answer.iterations < job.max_iter && !answer.converged) {
    answer.converged = !round();
    ++answer.iterations;
  }
  if (!answer.converged) assign();
}

}  // namespace kmbench
