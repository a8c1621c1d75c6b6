// `threads`: `serial-onepass` as a Java programmer would make it parallel. Each round starts a fresh set of threads,
// gives each a slice of the points, joins them and adds up their sums.
#include <algorithm>
#include <functional>
#include <thread>
#include <vector>

#include "impls/polotsk/one_pass.hpp"
#include "impls/support/mean.hpp"
#include "impls/support/rounds.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::polotsk {
namespace {

std::vector<ClusterSums> pass_in_threads(const KMeansJob& job, const KMeansAnswer& answer) {
  const auto count = static_cast<std::size_t>(job.threads);
  const std::size_t n = job.points.n;
  std::vector<ClusterSums> slices(count);
  std::vector<std::jthread> threads;  // a std::thread that also joins if starting a later one throws
  threads.reserve(count);
  for (std::size_t t = 0; t < count; ++t) {
    threads.emplace_back([&, t] { slices[t] = assign_and_sum(job, answer, n * t / count, n * (t + 1) / count); });
  }
  for (std::jthread& thread : threads) thread.join();
  return slices;
}

void cluster(const KMeansJob& job, KMeansAnswer& answer) {
  const auto pass = [&] { return pass_in_threads(job, answer); };
  const auto round = [&] {
    std::vector<ClusterSums> slices = pass();
    ClusterSums& all = slices.front();
    for (const ClusterSums& slice : std::span(slices).subspan(1)) {
      std::ranges::transform(all.sums, slice.sums, all.sums.begin(), std::plus{});
      std::ranges::transform(all.counts, slice.counts, all.counts.begin(), std::plus{});
    }
    return move_to_means<double>(answer.centres, all.sums, all.counts, job.integer_centroids);
  };
  std::ranges::copy(job.start, answer.centres.begin());
  run_rounds(job, answer, round, pass);
}

Needs needs(const Shape& shape) {
  return {.host_bytes = 2 * shape.centre_bytes() * static_cast<std::size_t>(shape.threads)};
}

const Registration registration({
    .name = "threads",
    .source = "textbook",
    .summary = "a fresh set of threads each round, a slice of the points each",
    .needs = needs,
    .make = kmeans_function<cluster>,
});

}  // namespace
}  // namespace kmbench::polotsk
