#include "library/kmeans/cpu/rounds.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "library/core/mean.hpp"

namespace kmbench::engine::cpu {
namespace {

/// A point's own centre may have moved straight away from it, and the farthest-moving other centre straight at it.
void add_drift(std::span<const double> moves, std::span<float> drift) {
  const auto farthest = static_cast<std::size_t>(std::ranges::max_element(moves) - moves.begin());
  double runner_up = 0;
  for (std::size_t j = 0; j < moves.size(); ++j) runner_up = j == farthest ? runner_up : std::max(runner_up, moves[j]);
  for (std::size_t j = 0; j < moves.size(); ++j) {
    const double loss = moves[j] + (j == farthest ? runner_up : moves[farthest]);
    // The factor and the last term make every rounding here an upward one.
    drift[j] = static_cast<float>((drift[j] + loss) * (1 + 0x1p-21) + 0x1p-120);
  }
}

/// Returns whether a centre moved.
bool update(const Job& job, std::span<const Workspace> workspaces, Pass& pass, std::span<double> centres) {
  const std::size_t d = pass.d;
  const std::size_t stride = pass.layout.stride();
  std::vector<std::uint64_t> totals(pass.k * stride);
  const Team team(job.threads, totals.size(), 1024);
  for_slices(team, totals.size(), [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    for (const Workspace& workspace : workspaces) {
      for (std::size_t at = first; at < last; ++at) totals[at] += workspace.sums[at];
    }
  });
  if (job.ranks != nullptr) job.ranks->add(std::span(totals));

  std::vector<double> moves(pass.k);
  std::atomic<bool> any_moved = false;
  for_slices(team, pass.k, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    bool moved = false;
    for (std::size_t j = first; j < last; ++j) {
      const auto* limbs = reinterpret_cast<const std::int64_t*>(&totals[j * stride]);
      double squares = 0;
      for (std::size_t c = 0; c < d; ++c) {
        const double old = centres[j * d + c];
        const double sum = round_limbs(limbs + c, d, pass.layout.format, pass.layout.bases[c]);
        moved |= move_to_mean(centres[j * d + c], sum, totals[(j + 1) * stride - 1], job.integer_centroids);
        const double step = (centres[j * d + c] - old) * pass.frame.scale;
        squares += step * step;
      }
      moves[j] = std::sqrt(squares);
      pass.pack(j, &centres[j * d]);
    }
    if (moved) any_moved = true;
  });
  add_drift(moves, pass.drift);
  return any_moved;
}

}  // namespace

void run_passes(const Job& job, const FilterFrame& frame, const Team& team, std::size_t pieces,
                const AssignPiece& assign, KMeansAnswer& answer) {
  const std::size_t k = job.k();
  Pass pass{{answer.centres, job.points.d, frame},
            SumLayout(job.columns, job.all_points()),
            answer.centres,
            std::vector<float>(k)};
  // The spare words keep threads out of each other's cache lines.
  std::vector<Workspace> workspaces(team.parts, {0, std::vector<std::uint64_t>(k * pass.layout.stride() + 16)});
  for (std::size_t thread = 0; thread < workspaces.size(); ++thread) workspaces[thread].thread = thread;

  for (; !answer.converged; pass.first = false) {
    pass.summing = answer.iterations < job.max_iter;
    for_pieces(team, pieces, [&](std::size_t part, std::size_t piece) { assign(pass, piece, workspaces[part]); });
    if (!pass.summing) break;
    answer.converged = !update(job, workspaces, pass, answer.centres);
    job.report(++answer.iterations);
  }
}

}  // namespace kmbench::engine::cpu
