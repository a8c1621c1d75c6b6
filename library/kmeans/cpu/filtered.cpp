// The general strategy, for any d. A point's slack is how much nearer its centre is than any other. It is skipped,
// unread, until the centres have drifted that far (Hamerly, 2010). The active points are scored in float32, and
// near-ties are rechecked in float64, among the rivals alone.
#include <numeric>

#include "library/core/scratch.hpp"
#include "library/core/simd.hpp"
#include "library/core/slices.hpp"
#include "library/kmeans/cpu/rounds.hpp"
#include "library/kmeans/cpu/strategies.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/kmeans/cpu/filtered.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "library/distance/row_scorer-inl.hpp"
#include "library/kmeans/cpu/move_point-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

constexpr std::size_t piece_points = 4096;

/// One thread's arrays.
struct ThreadScratch {
  bool by_rows;
  TileScratch scorer;
  std::vector<double> rest;
  std::vector<std::uint32_t> active;

  ThreadScratch(std::size_t k, const FilterFrame& frame)
      : by_rows(suits_rows(k, frame)), scorer(k, frame), rest(2 * frame.offsets.size()), active(piece_points) {}
};

/// A point is scored again once its cluster's drift reaches its entry in `drift_limits`.
template <class T>
void assign_active(const T* x, const Pass& pass, std::span<const std::uint32_t> active, const Labels labels,
                   float* drift_limits, ThreadScratch& own, Workspace& workspace) {
  std::uint64_t* sums = workspace.sums.data();
  const std::size_t stride = pass.layout.stride();
  TileRanks ranks;  // NOLINT(*-member-init): score_tile fills it
  for (std::size_t done = 0; done < active.size(); done += tile_points) {
    if (own.by_rows) {
      score_rows(x, active.subspan(done), pass, own.scorer, ranks);
    } else {
      gather(x, active.subspan(done), pass, own.scorer);
      score_tile(own.scorer, pass, ranks);
    }
    for (std::size_t p = 0; p < std::min(tile_points, active.size() - done); ++p) {
      const std::size_t i = active[done + p];
      const bool decided = ranks.slack[p] > 0;
      const std::size_t nearest = decided ? static_cast<std::uint32_t>(ranks.nearest[p])
                                          : pass.recheck(x + i * pass.d, 1, rivals_of(p, ranks, pass, own.scorer));
      // The factor makes the sum round down.
      drift_limits[i] = decided ? (pass.drift[nearest] + ranks.slack[p]) * (1 - 0x1p-22F) : 0;
      if (!pass.first && nearest == labels.at(i)) continue;
      if (workspace.changed != nullptr) {
        workspace.changed->push_back(
            {active[done + p], pass.first ? Relabelling::nowhere : static_cast<std::uint32_t>(labels.at(i))});
      } else if (pass.summing) {
        move_row(x, pass.weights, i, pass.layout, pass.first ? nullptr : sums + labels.at(i) * stride,
                 sums + nearest * stride, own.rest.data());
      }
      labels.set(i, nearest);
    }
  }
}

template <class Label>
std::size_t list_active(const Label* labels, const float* drift_limits, const float* drift, std::size_t first,
                        std::size_t last, std::uint32_t* HWY_RESTRICT active) {
  std::size_t count = 0;
#pragma GCC unroll 4
  for (std::size_t i = first; i < last; ++i) {
    active[count] = static_cast<std::uint32_t>(i);
    count += drift_limits[i] > drift[labels[i]] ? 0 : 1;
  }
  return count;
}

void cluster(const Job& job, KMeansAnswer& answer) {
  const Points& points = job.points;
  const Team team(job.threads);
  // A call is cancelled between pieces, so one holds a bounded number of products.
  const std::size_t brief = (std::size_t{1} << 31) / job.start.size();
  const std::size_t step = std::clamp(std::min(points.n / (4 * team.parts), brief), 4 * tile_points, piece_points);
  const auto drift_limits = scratch<float>(points.n);
  std::vector<ThreadScratch> scratches;
  scratches.reserve(team.parts);
  for (std::size_t thread = 0; thread < team.parts; ++thread) scratches.emplace_back(job.k(), job.reduced_frame());

  const auto assign = [&](const Pass& pass, std::size_t piece, Workspace& workspace) HWY_ATTR {
    ThreadScratch& own = scratches[workspace.thread];
    const std::size_t first = piece * step;
    std::span active(own.active.data(), std::min(step, points.n - first));
    if (pass.first) {
      std::iota(active.begin(), active.end(), static_cast<std::uint32_t>(first));
    } else {
      active = active.first(answer.labels.visit([&](const auto* labels) HWY_ATTR {
        return list_active(labels, drift_limits.get(), pass.drift.data(), first, first + active.size(), active.data());
      }));
    }
    points.visit_any([&](const auto* x) HWY_ATTR {
      assign_active(x, pass, active, answer.labels, drift_limits.get(), own, workspace);
    });
  };
  const FilterFrame& frame = job.reduced_frame();
  run_passes(job, scratches.front().by_rows ? frame_for_rows(frame) : frame, team, (points.n + step - 1) / step, assign,
             answer);
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(cluster);

bool cluster_filtered(const Job& job, KMeansAnswer& answer) {
  HWY_DYNAMIC_DISPATCH(cluster)(job, answer);
  return true;
}

}  // namespace kmbench::engine::cpu
#endif
