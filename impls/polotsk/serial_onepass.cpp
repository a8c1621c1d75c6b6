// `serial-onepass`: what `serial` would be if it read the data once a round. The fair baseline for one core.
#include <algorithm>

#include "impls/polotsk/one_pass.hpp"
#include "impls/support/mean.hpp"
#include "impls/support/rounds.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::polotsk {
namespace {

void cluster(const KMeansJob& job, KMeansAnswer& answer) {
  const auto pass = [&] { return assign_and_sum(job, answer, 0, job.points.n); };
  const auto round = [&] {
    const ClusterSums totals = pass();
    return move_to_means<double>(answer.centres, totals.sums, totals.counts, job.integer_centroids);
  };
  std::ranges::copy(job.start, answer.centres.begin());
  run_rounds(job, answer, round, pass);
}

const Registration registration({
    .name = "serial-onepass",
    .source = "textbook",
    .summary = "one thread; assigns and sums in one pass",
    .needs = [](const Shape& shape) { return Needs{.host_bytes = 2 * shape.centre_bytes()}; },
    .make = kmeans_function<cluster>,
});

}  // namespace
}  // namespace kmbench::polotsk
