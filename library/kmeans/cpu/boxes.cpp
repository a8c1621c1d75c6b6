#include "library/kmeans/cpu/boxes.hpp"

#include <array>
#include <bit>
#include <numeric>

#include "library/core/simd.hpp"
#include "library/core/slices.hpp"
#include "library/kmeans/cpu/rounds.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/kmeans/cpu/boxes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "library/distance/top_two-inl.hpp"
#include "library/kmeans/cpu/leaf-inl.hpp"
#include "library/kmeans/cpu/sift-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

constexpr std::size_t branch_points = fan * leaf_points;

/// The piece that a thread takes: up to 16 branches of 16 leaves.
template <std::size_t D>
struct Trunk {
  Boxes<D> branches;
  std::array<Boxes<D>, fan> leaves;
  std::array<std::int32_t, fan * fan> owners;  ///< the label of all of a leaf's points, or -1
};

/// A leaf that must be read. It waits behind a few others while it comes from memory.
struct Waiting {
  std::size_t first = 0;
  float reach = 0;
  std::vector<std::uint32_t> candidates;
};

/// One thread's lists of centres, at each level.
struct Lists {
  std::vector<std::uint32_t> all;
  Sieve branches;
  Sieve leaves;
  std::array<Waiting, 4> queue;

  explicit Lists(std::size_t k) : all(k), branches(k), leaves(k) { std::iota(all.begin(), all.end(), 0); }
};

template <std::size_t D, class Real, bool General>
Leaf<D, Real, General> leaf_at(const Rows& rows, std::size_t first) {
  return {rows.as<Real>() + first * D,
          &rows.labels[first],
          rows.high_labels ? &rows.high_labels[first] : nullptr,
          rows.repeats ? &rows.repeats[first] : nullptr,
          rows.weights ? &rows.weights[first] : nullptr,
          std::min(leaf_points, rows.n - first)};
}

template <std::size_t D, class Real, bool General>
void plant(Trunk<D>& trunk, const Rows& rows, std::size_t first, std::size_t end, const FilterFrame& frame) {
  trunk = {};
  trunk.owners.fill(-1);
  for (std::size_t branch = 0; first < end; ++branch) {
    Extent<D> whole;
    for (std::size_t leaf = 0; leaf < fan && first < rows.n; ++leaf, first += leaf_points) {
      const Extent<D> extent = leaf_at<D, Real, General>(rows, first).arrange(frame);
      trunk.leaves[branch].set(leaf, extent);
      whole.include(extent);
    }
    trunk.branches.set(branch, whole);
  }
}

template <std::size_t D, class Real, bool General>
void assign_trunk(Trunk<D>& trunk, const Rows& rows, std::size_t start, std::size_t end, const Pass& pass, Lists& lists,
                  std::uint64_t* sums) {
  const auto serve = [&](const Waiting& leaf) HWY_ATTR {
    leaf_at<D, Real, General>(rows, leaf.first).assign(leaf.candidates, leaf.reach, pass, sums);
  };
  std::size_t queued = 0;
  lists.branches.sift(trunk.branches, lists.all, pass);
  for (std::size_t branch = 0, first = start; first < end; ++branch, first += branch_points) {
    const std::span<std::int32_t> owners = std::span(trunk.owners).subspan(branch * fan, fan);
    const std::span<const std::uint32_t> near = lists.branches.candidates(branch);
    const auto only = static_cast<std::int32_t>(near.front());
    if (near.size() == 1 && std::ranges::count(owners, only) == fan) continue;
    lists.leaves.sift(trunk.leaves[branch], near, pass);

    std::uint32_t open = 0;
    for (std::size_t leaf = 0; leaf < fan && first + leaf * leaf_points < rows.n; ++leaf) {
      open |= owners[leaf] < 0 || lists.leaves.only(leaf) != owners[leaf] ? 1U << leaf : 0;
    }
    for (; open != 0; open &= open - 1, ++queued) {
      const auto leaf = static_cast<std::size_t>(std::countr_zero(open));
      leaf_at<D, Real, General>(rows, first + leaf * leaf_points).prefetch();
      owners[leaf] = lists.leaves.only(leaf);
      Waiting& place = lists.queue[queued % lists.queue.size()];
      if (queued >= lists.queue.size()) serve(place);
      const std::span<const std::uint32_t> candidates = lists.leaves.candidates(leaf);
      place.first = first + leaf * leaf_points;
      place.reach = trunk.leaves[branch].reach[leaf];
      place.candidates.assign(candidates.begin(), candidates.end());
    }
  }
  for (const Waiting& leaf : std::span(lists.queue).first(std::min(queued, lists.queue.size()))) serve(leaf);
}

template <std::size_t D, class Real, bool General>
class BoxAssigner final : public PassAssigner {
 public:
  BoxAssigner(const Job& job, Rows rows, PlaceLabels place)
      : PassAssigner(job, job.frame(false)), rows_(std::move(rows)), place_(std::move(place)) {}

  static std::unique_ptr<Assigner> make(const Job& job, Rows& rows, PlaceLabels& place) {
    return std::make_unique<BoxAssigner>(job, std::move(rows), std::move(place));
  }

  void write_labels() override { place_(rows_); }

 private:
  Pieces begin(const Pass& pass) override {
    const Team team(job().threads, rows_.n, 4 * branch_points);
    // Each trunk sifts all the centres, so trunks are as large as leaves every thread a few.
    step_ = std::clamp<std::size_t>(rows_.n / branch_points / (4 * team.parts), 2, fan) * branch_points;
    const std::size_t count = (rows_.n + step_ - 1) / step_;
    trunks_ = scratch<Trunk<D>>(count);
    lists_.assign(team.parts, Lists(pass.k));
    return {team, count};
  }

  void assign_piece(const Pass& pass, std::size_t piece, Workspace& workspace) override {
    const std::size_t end = std::min(rows_.n, (piece + 1) * step_);
    if (pass.first) plant<D, Real, General>(trunks_[piece], rows_, piece * step_, end, pass.frame);
    assign_trunk<D, Real, General>(trunks_[piece], rows_, piece * step_, end, pass, lists_[workspace.thread],
                                   workspace.sums);
  }

  Rows rows_;
  PlaceLabels place_;
  std::size_t step_ = 0;
  Scratch<Trunk<D>> trunks_;
  std::vector<Lists> lists_;
};

template <class Real, bool General>
constexpr std::array makers{BoxAssigner<2, Real, General>::make, BoxAssigner<3, Real, General>::make,
                            BoxAssigner<4, Real, General>::make};

std::unique_ptr<Assigner> make_boxes(const Job& job, Rows& rows, PlaceLabels& place) {
  const bool general = rows.high_labels || rows.weights;
  const auto& wide = general ? makers<double, true> : makers<double, false>;
  const auto& narrow = general ? makers<float, true> : makers<float, false>;
  return (job.points.type == Element::float64 ? wide : narrow).at(job.points.d - 2)(job, rows, place);
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(make_boxes);

std::unique_ptr<Assigner> box_assigner(const Job& job, Rows rows, PlaceLabels place) {
  return HWY_DYNAMIC_DISPATCH(make_boxes)(job, rows, place);
}

}  // namespace kmbench::engine::cpu
#endif
