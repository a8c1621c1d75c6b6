// The general strategy, for any d. A point's slack is how much nearer its centre is than any other. It is skipped,
// unread, until the centres have drifted that far (Hamerly, 2010). The active points are scored in float32, and
// near-ties are rechecked in float64, among the rivals alone.
#include <numeric>

#include "library/core/scratch.hpp"
#include "library/core/simd.hpp"
#include "library/core/slices.hpp"
#include "library/distance/clamp.hpp"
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

/// From one cluster's sums to another's, at once or through the list of changes.
template <class T>
HWY_INLINE void move_in_sums(const T* x, const Pass& pass, std::uint32_t i, std::uint32_t from, std::size_t to,
                             ThreadScratch& own, Workspace& workspace) {
  if (!pass.summing) return;
  if (workspace.changed != nullptr) return workspace.changed->push_back({i, from});
  const std::size_t stride = pass.layout.stride();
  move_row(x, pass.weights, i, pass.layout, pass.first ? nullptr : workspace.sums + from * stride,
           workspace.sums + to * stride, own.rest.data());
}

/// A point is scored again once its cluster's drift reaches its entry in `drift_limits`. Returns false if
/// prepared centres meet a far point.
template <class T>
bool assign_active(const T* x, const Pass& pass, std::span<const std::uint32_t> active, const Job& job,
                   float* drift_limits, ThreadScratch& own, Workspace& workspace) {
  const Labels labels = job.labels;
  const auto relabel = [&](std::uint32_t i, std::size_t nearest) HWY_ATTR {
    move_in_sums(x, pass, i, pass.first ? Relabelling::nowhere : static_cast<std::uint32_t>(labels.at(i)), nearest, own,
                 workspace);
    labels.set(i, nearest);
  };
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
      const bool trusted = clamp::trusts(ranks.q[p], ranks.best[p] + ranks.q[p]);
      if (!trusted && job.radius != 0) return false;
      const bool decided = trusted && ranks.slack[p] > 0;
      const std::size_t nearest = decided ? static_cast<std::uint32_t>(ranks.nearest[p])
                                          : nearest_among(job, i, rivals_of(p, trusted, ranks, pass, own.scorer));
      // The factor makes the sum round down.
      drift_limits[i] = decided ? (pass.drift[nearest] + ranks.slack[p]) * (1 - 0x1p-22F) : 0;
      if (pass.first || nearest != labels.at(i)) relabel(active[done + p], nearest);
    }
  }
  return true;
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

FilterFrame frame_of(const Job& job) {
  const FilterFrame frame = job.frame(true, clamp::scale_for(job.sample(), job.columns));
  return suits_rows(job.k, frame) ? frame_for_rows(frame) : frame;
}

class FilteredAssigner final : public PassAssigner {
 public:
  explicit FilteredAssigner(const Job& job) : PassAssigner(job, frame_of(job)) {}

  void forget_points() override { drift_limits_.reset(); }

 private:
  Pieces begin(const Pass& pass) override {
    const Team team(job().threads);
    const std::size_t n = job().points.n;
    // A call is cancelled between pieces, so one holds a bounded number of products.
    const std::size_t brief = (std::size_t{1} << 31) / (job().k * pass.d);
    const std::size_t least = std::min(4 * tile_points, (n + team.parts - 1) / team.parts);
    step_ = std::clamp(std::min(n / (4 * team.parts), brief), least, piece_points);
    drift_limits_ = scratch<float>(n);
    while (scratches_.size() < team.parts) scratches_.emplace_back(job().k, pass.frame);
    return {team, (n + step_ - 1) / step_};
  }

  void assign_piece(const Pass& pass, std::size_t piece, Workspace& workspace) override {
    ThreadScratch& own = scratches_[workspace.thread];
    const std::size_t first = piece * step_;
    std::span active(own.active.data(), std::min(step_, job().points.n - first));
    if (pass.first || pass.drifted_far) {
      std::iota(active.begin(), active.end(), static_cast<std::uint32_t>(first));
    } else {
      active = active.first(job().labels.visit([&](const auto* labels) HWY_ATTR {
        return list_active(labels, drift_limits_.get(), pass.drift.data(), first, first + active.size(), active.data());
      }));
    }
    const bool done = job().points.visit([&](const auto* x) HWY_ATTR {
      return assign_active(x, pass, active, job(), drift_limits_.get(), own, workspace);
    });
    if (!done) job().hand_over();
  }

  std::size_t step_ = 0;
  Scratch<float> drift_limits_;
  std::vector<ThreadScratch> scratches_;
};

std::unique_ptr<Assigner> make_filtered(const Job& job) { return std::make_unique<FilteredAssigner>(job); }

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(make_filtered);

std::unique_ptr<Assigner> filtered_assigner(const Job& job) { return HWY_DYNAMIC_DISPATCH(make_filtered)(job); }

}  // namespace kmbench::engine::cpu
#endif
