// The eight points of a leaf search together, one in each lane: first their own leaf, then the siblings of each of its
// ancestors in turn. A box is entered only if it might hold a better neighbour for one of them.
//
// There is no error bound to prove. A box's distance is the contract's own formula on the box's nearest corner or face,
// and rounding never reverses the order of two values, so no point inside can come out nearer. A box that only ties is
// entered if it holds a lower index, so a million duplicates cost one walk down the tree.
#include <array>
#include <bit>
#include <cmath>

#include "impls/tuned/cpu/simd.hpp"
#include "impls/tuned/nearest/cpu.hpp"
#include "impls/tuned/nearest/cpu_tree.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "impls/tuned/nearest/cpu_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::tuned::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// `Columns` is d, or 0 for any.
template <std::size_t Columns>
class Packet {
  static constexpr std::size_t fan = BoxTree::fan;
  using Tag = hn::CappedTag<double, fan>;
  using Wide = hn::Vec<Tag>;
  static constexpr std::size_t width = hn::MaxLanes(Tag());
  static constexpr std::size_t parts = fan / width;

 public:
  Packet(const BoxTree& tree, std::size_t d, std::size_t leaf)
      : tree_(tree), d_(d), own_(tree.leaf(leaf)), box_(tree.box(0, leaf)) {
    best_.fill(hn::Set(Tag(), HUGE_VAL));
    nearest_.fill(hn::Zero(Tag()));
    compare<true>(own_);
    for (std::size_t level = 0, node = leaf; level < tree.depth(); ++level, node /= fan)
      descend(level, node / fan, 1U << node % fan);
  }

  void report(const NearestAnswer& answer) const {
    alignas(64) std::array<double, fan> distances{};
    alignas(64) std::array<double, fan> neighbours{};
    for (std::size_t part = 0; part < parts; ++part) {
      hn::Store(hn::Sqrt(best_[part]), Tag(), &distances[part * width]);
      hn::Store(nearest_[part], Tag(), &neighbours[part * width]);
    }
    for (std::size_t p = 0; p < fan; ++p) {
      const auto i = static_cast<std::size_t>(static_cast<std::int64_t>(own_[d() * fan + p]));
      answer.neighbours[i] = static_cast<std::uint32_t>(neighbours[p]);
      answer.distances[i] = distances[p];
    }
  }

 private:
  [[nodiscard]] std::size_t d() const { return Columns != 0 ? Columns : d_; }
  HWY_INLINE static Wide row(const double* rows, std::size_t number, std::size_t part) {
    return hn::Load(Tag(), rows + number * fan + part * width);
  }
  HWY_INLINE static Wide one(const double* column, std::size_t number) { return hn::Set(Tag(), column[number * fan]); }

  template <class Difference>
  [[nodiscard]] HWY_INLINE Wide squared(const Difference& difference) const {
    const Wide first = difference(0);
    Wide sum = hn::Mul(first, first);
    for (std::size_t c = 1; c < d(); ++c) {
      const Wide next = difference(c);
      sum = hn::Add(sum, hn::Mul(next, next));
    }
    return sum;
  }

  [[nodiscard]] HWY_INLINE hn::Mask<Tag> beats(Wide distance, Wide index, std::size_t part) const {
    return hn::Or(hn::Lt(distance, best_[part]), hn::And(hn::Eq(distance, best_[part]), hn::Lt(index, nearest_[part])));
  }

  template <bool Own>
  HWY_INLINE void compare(const double* leaf) {
    for (std::size_t p = 0; p < fan; ++p) {
      const Wide index = one(leaf + p, d());
      for (std::size_t part = 0; part < parts; ++part) {
        Wide distance = squared([&](std::size_t c) HWY_ATTR { return hn::Sub(row(own_, c, part), one(leaf + p, c)); });
        if constexpr (Own)
          distance = hn::IfThenElse(hn::Eq(index, row(own_, d(), part)), hn::Set(Tag(), HUGE_VAL), distance);
        nearest_[part] = hn::IfThenElse(beats(distance, index, part), index, nearest_[part]);
        best_[part] = hn::Min(best_[part], distance);
      }
    }
    Wide most = best_[0];
    for (const Wide& best : best_) most = hn::Max(most, best);
    radius_ = hn::GetLane(hn::MaxOfLanes(Tag(), most));
  }

  /// Whether the box might hold a better neighbour for any of the points.
  [[nodiscard]] HWY_INLINE bool wanted(const double* box) const {
    auto any = hn::FirstN(Tag(), 0);
    for (std::size_t part = 0; part < parts; ++part) {
      const Wide distance = squared([&](std::size_t c) HWY_ATTR {
        return hn::Sub(row(own_, c, part), hn::Min(hn::Max(row(own_, c, part), one(box, c)), one(box, d() + c)));
      });
      any = hn::Or(any, beats(distance, one(box, 2 * d()), part));
    }
    return !hn::AllFalse(Tag(), any);
  }

  /// A bit for each of a group's boxes that comes within the radius of the packet's own box.
  [[nodiscard]] HWY_INLINE unsigned within_reach(const double* group) const {
    unsigned bits = 0;
    for (std::size_t part = 0; part < parts; ++part) {
      const Wide distance = squared([&](std::size_t c) HWY_ATTR {
        const Wide gap =
            hn::Max(hn::Sub(row(group, c, part), one(box_, d() + c)), hn::Sub(one(box_, c), row(group, d() + c, part)));
        return hn::Max(gap, hn::Zero(Tag()));
      });
      std::array<std::uint8_t, 8> mask{};
      hn::StoreMaskBits(Tag(), hn::Le(distance, hn::Set(Tag(), radius_)), mask.data());
      bits |= unsigned{mask[0]} << part * width;
    }
    return bits;
  }

  void descend(std::size_t level, std::size_t group, unsigned done) {
    const double* boxes = tree_.box(level, group * fan);
    const unsigned real = (1U << std::min(fan, tree_.nodes(level) - group * fan)) - 1;
    for (unsigned open = within_reach(boxes) & real & ~done; open != 0; open &= open - 1) {
      const auto child = static_cast<std::size_t>(std::countr_zero(open));
      if (!wanted(boxes + child)) continue;
      if (level == 0) {
        compare<false>(tree_.leaf(group * fan + child));
      } else {
        descend(level - 1, group * fan + child, 0);
      }
    }
  }

  std::array<Wide, parts> best_{};
  std::array<Wide, parts> nearest_{};
  const BoxTree& tree_;
  std::size_t d_;
  const double* own_;
  const double* box_;
  double radius_ = HUGE_VAL;  ///< the greatest of `best_`
};

template <std::size_t Columns>
void search_leaves(const BoxTree& tree, std::size_t d, std::size_t first, std::size_t last,
                   const NearestAnswer& answer) {
  for (std::size_t leaf = first; leaf < last; ++leaf) {
    for (const double index : std::span(tree.leaf(leaf) + d * BoxTree::fan, BoxTree::fan)) {
      __builtin_prefetch(&answer.neighbours[static_cast<std::uint32_t>(index)], 1);
      __builtin_prefetch(&answer.distances[static_cast<std::uint32_t>(index)], 1);
    }
    Packet<Columns>(tree, d, leaf).report(answer);
  }
}

void search_stretch(const BoxTree& tree, std::size_t d, std::size_t first, std::size_t last,
                    const NearestAnswer& answer) {
  if (d == 2) return search_leaves<2>(tree, d, first, last, answer);
  (d == 3 ? search_leaves<3> : search_leaves<0>)(tree, d, first, last, answer);
}

}  // namespace kmbench::tuned::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::tuned::cpu {

HWY_EXPORT(search_stretch);

void search_in_order(const Points& points, const std::uint64_t* order, int threads, NearestAnswer& answer) {
  const BoxTree tree(points, order, threads);
  const std::size_t leaves = tree.nodes(0);
  const std::size_t step = std::clamp<std::size_t>(leaves / (16 * static_cast<std::size_t>(threads)), 1, 512);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::size_t first = 0; first < leaves; first += step) {
    HWY_DYNAMIC_DISPATCH(search_stretch)(tree, points.d, first, std::min(leaves, first + step), answer);
  }
}

}  // namespace kmbench::tuned::cpu
#endif
