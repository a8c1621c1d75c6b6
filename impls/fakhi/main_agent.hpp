// The main agent of Fakhi et al.: it cuts the tiles, sums on the CPU, and tests for convergence.
#pragma once

#include <algorithm>
#include <chrono>

#include "impls/fakhi/team_leader.hpp"
#include "impls/support/rounds.hpp"
#include "library/core/native_types.hpp"

namespace kmbench::fakhi {

/// Small enough that every worker gets one.
inline std::size_t tile_points(const Shape& shape, std::size_t leaders) {
  return std::clamp<std::size_t>(shape.n / (leaders * workers_per_leader), 1, most_tile_values / shape.d);
}

/// Algorithm 2, for the tile that starts at point `first`.
inline void rearrange(const KMeansJob& job, std::size_t first, std::span<const float> membership, Totals& totals) {
  const std::size_t d = job.points.d;
  visit_native(job.points, [&](const auto* x) {
    for (std::size_t i = 0; i < membership.size(); ++i) {
      const auto j = static_cast<std::size_t>(static_cast<int>(membership[i]));
      for (std::size_t c = 0; c < d; ++c) totals.sums[j * d + c] += x[(first + i) * d + c];
      ++totals.counts[j];
    }
  });
}

/// Returns the "sum" phase: the seconds in Algorithm 2, which one CPU thread does however many GPUs there are.
inline std::map<std::string, double> run_main_agent(const KMeansJob& job, KMeansAnswer& answer, Team& team,
                                                    std::size_t leaders) {
  std::chrono::duration<double> summing{};
  const Points& points = job.points;
  const std::size_t step = tile_points(shape_of(job), leaders);
  for (std::size_t first = 0; first < points.n; first += step) {
    const void* data = static_cast<const std::byte*>(points.data) + first * points.d * size_of(points.type);
    team.add({data, points.type, std::min(step, points.n - first), points.d});
  }

  const auto assign = [&](Totals* totals) {
    std::size_t first = 0;
    team.assign(
        std::vector<float>(answer.centres.begin(), answer.centres.end()), [&](std::span<const float> membership) {
          if (totals != nullptr) {
            const auto before = std::chrono::steady_clock::now();
            rearrange(job, first, membership, *totals);
            summing += std::chrono::steady_clock::now() - before;
          }
          answer.labels.visit([&](auto* labels) {
            std::ranges::transform(membership, labels + first,
                                   [](float j) { return static_cast<Pointee<decltype(labels)>>(static_cast<int>(j)); });
          });
          first += membership.size();
        });
  };
  const auto round = [&] {
    Totals totals{std::vector<double>(job.start.size()), std::vector<std::size_t>(job.k())};
    assign(&totals);
    if (job.k() < 100) return move_to_means<double>(answer.centres, totals.sums, totals.counts, job.integer_centroids);
    const std::vector<double> before(answer.centres.begin(), answer.centres.end());
    team.divide(totals, answer.centres);
    return !std::ranges::equal(before, answer.centres);
  };
  std::ranges::copy(job.start, answer.centres.begin());
  run_rounds(job, answer, round, [&] { assign(nullptr); });
  return {{"sum", summing.count()}};
}

}  // namespace kmbench::fakhi
