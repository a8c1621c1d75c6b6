// The general strategy, for any d: rounds of assign.cpp's fused pass, with the means taken from integer sums.
#include <omp.h>

#include "impls/tuned/cpu/assign.hpp"
#include "impls/tuned/cpu/strategies.hpp"
#include "impls/tuned/cpu/team.hpp"

namespace kmbench::tuned::cpu {
namespace {

void assign_all(const Pass& pass, std::span<Workspace> workspaces) {
  const std::size_t n = pass.points.n;
  const auto threads = static_cast<int>(workspaces.size());
  // Skipping makes the work uneven, so threads take blocks as they come, and a small input is cut finer.
  const std::size_t block = std::clamp(n / (4 * workspaces.size()), Workspace::tile_points, Workspace::block_points);
#pragma omp parallel for schedule(guided) num_threads(threads) if (threads > 1)
  for (std::size_t first = 0; first < n; first += block) {
    assign_block(pass, first, std::min(n, first + block), workspaces[static_cast<std::size_t>(omp_get_thread_num())]);
  }
}

/// Returns whether a centre moved.
bool update(const KMeansJob& job, const SumLayout& layout, std::span<const Workspace> workspaces,
            std::span<std::int64_t> totals, std::span<double> centres) {
  const std::size_t d = job.points.d;
  const std::size_t stride = layout.stride();
  const int threads = team_size(static_cast<int>(workspaces.size()), totals.size(), 2048);
  bool moved = false;
#pragma omp parallel for reduction(|| : moved) num_threads(threads) if (threads > 1)
  for (std::size_t j = 0; j < job.k(); ++j) {
    for (std::size_t at = j * stride; at < (j + 1) * stride; ++at) {
      std::uint64_t total = 0;
      for (const Workspace& workspace : workspaces) total += workspace.sums[at];
      totals[at] = static_cast<std::int64_t>(total);
    }
    const auto count = static_cast<std::size_t>(totals[(j + 1) * stride - 1]);
    for (std::size_t c = 0; c < d; ++c) {
      const double sum = round_limbs(&totals[j * stride + c], d, layout.format, layout.bases[c]);
      moved = move_to_mean(centres[j * d + c], sum, count, job.integer_centroids) || moved;
    }
  }
  return moved;
}

}  // namespace

void cluster_filtered(const KMeansJob& job, std::span<const ColumnRange> columns, KMeansAnswer& answer) {
  const Points& points = job.points;
  const SumLayout layout(columns, points.n);
  const FilterFrame frame(job, columns);
  CentreTable centres(answer.centres, frame);
  const int threads = team_size(job.threads, points.n * (points.d + 4) * (job.k() + 16), 200'000);
  std::vector<Workspace> workspaces(static_cast<std::size_t>(threads), Workspace(layout, job.k(), points.d));
  std::vector<std::int64_t> totals(job.k() * layout.stride());
  const auto slack = scratch<float>(points.n);

  for (Pass pass{points, frame, layout, centres, answer.labels, slack.get()}; !answer.converged; pass.first = false) {
    pass.summing = answer.iterations < job.max_iter;
    assign_all(pass, workspaces);
    if (!pass.summing) break;
    answer.converged = !update(job, layout, workspaces, totals, answer.centres);
    ++answer.iterations;
    centres.move_to(answer.centres, frame);
  }
}

}  // namespace kmbench::tuned::cpu
