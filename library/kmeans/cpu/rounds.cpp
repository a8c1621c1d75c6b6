#include "library/kmeans/cpu/rounds.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "library/kmeans/means.hpp"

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

/// The totals of all the threads and ranks.
std::vector<std::uint64_t> add_up(const Job& job, std::span<const Workspace> workspaces, const Team& team,
                                  std::size_t size) {
  std::vector<std::uint64_t> totals(size);
  for_slices(team, size, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    for (const Workspace& workspace : workspaces) {
      for (std::size_t at = first; at < last; ++at) totals[at] += workspace.sums[at];
    }
  });
  if (job.ranks != nullptr) job.ranks->add(std::span(totals));
  return totals;
}

/// Returns whether a centre moved.
bool update(Means& means, const Team& team, Pass& pass, std::span<double> centres) {
  std::vector<double> moves(pass.k);
  std::atomic<bool> any_moved = false;
  for_slices(team, pass.k, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    bool moved = false;
    for (std::size_t j = first; j < last; ++j) {
      double squares = 0;
      moved |= means.move(j, &centres[j * pass.d], pass.frame.scale, squares);
      moves[j] = std::sqrt(squares);
      pass.pack(j, &centres[j * pass.d]);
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
            job.sum_layout(),
            answer.centres,
            std::vector<float>(k),
            job.weights_or_null()};
  Means means(job, pass.layout);
  const std::size_t size = k * pass.layout.stride();
  const Team updaters(job.threads, size, 1024);
  std::optional<SharedSums> shared;
  if (shares_sums(k, pass.d)) shared.emplace(job, pass.layout);
  std::vector<Relabellings> changed(shared ? team.parts : 0);
  // The spare words keep threads out of each other's cache lines.
  std::vector<Workspace> workspaces(team.parts, {0, std::vector<std::uint64_t>(shared ? 0 : size + 16)});
  for (std::size_t thread = 0; thread < workspaces.size(); ++thread) {
    workspaces[thread].thread = thread;
    if (shared) workspaces[thread].changed = &changed[thread];
  }

  for (; !answer.converged; pass.first = false) {
    pass.summing = answer.iterations < job.round_limit();
    for_pieces(team, pieces, [&](std::size_t part, std::size_t piece) { assign(pass, piece, workspaces[part]); });
    if (!pass.summing) break;
    if (shared) shared->apply(changed, answer.labels);
    const std::vector<std::uint64_t> totals =
        shared ? std::vector<std::uint64_t>() : add_up(job, workspaces, updaters, size);
    means.begin(shared ? shared->totals() : totals.data(), answer.centres);
    answer.converged = !update(means, updaters, pass, answer.centres);
    means.end(++answer.iterations);
    job.report(answer.iterations);
  }
}

}  // namespace kmbench::engine::cpu
