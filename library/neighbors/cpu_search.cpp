// One neighbour for each point. The eight points of a leaf search together, one in each lane: first their own leaf,
// then the siblings of each of its ancestors in turn. A box is entered only if it might hold a better neighbour for one
// of them.
//
// Where float32 holds the points, a rough search in float32 comes first, and stands if every lane's best is clear of
// its second best by the bound of rough.hpp. The exact search needs no bound. A box's distance is the contract's own
// formula on the box's nearest corner or face, and rounding never reverses the order of two values, so no point inside
// can come out nearer. A box that only ties is entered if it holds a lower index, so a million duplicates cost one walk
// down.
#include <array>
#include <bit>
#include <cmath>

#include "library/core/simd.hpp"
#include "library/distance/filter.hpp"
#include "library/distance/rough.hpp"
#include "library/neighbors/cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/neighbors/cpu_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t fan = BoxTree<float>::fan;

/// `Columns` is d, or 0 for any. `Real` is float for the rough search, and double for the exact one.
template <std::size_t Columns, class Stored, class Real>
class Packet {
  static constexpr bool rough = std::is_same_v<Real, float>;
  using Tag = hn::CappedTag<Real, fan>;
  using Wide = hn::Vec<Tag>;
  static constexpr std::size_t width = hn::MaxLanes(Tag());
  static constexpr std::size_t parts = fan / width;

 public:
  Packet(const BoxTree<Stored>& tree, std::size_t leaf)
      : tree_(tree), leaf_(leaf), own_(tree.leaf(leaf)), box_(tree.box(0, leaf)) {
    for (std::size_t part = 0; part < parts; ++part)
      best_[part] = second_[part] = limit_[part] = hn::Set(Tag(), INFINITY);
    nearest_.fill(hn::Zero(Tag()));  // braces do not zero NEON's vectors
    compare<true>(leaf);
    for (std::size_t level = 0, node = leaf; level < tree.depth() && !gave_up_; ++level, node /= fan)
      descend(level, node / fan, 1U << node % fan);
  }

  /// Returns false, having written nothing, if the rough search could not decide.
  [[nodiscard]] bool report(const SearchRequest& request) const {
    if (rough && (gave_up_ || !decided())) return false;
    alignas(64) std::array<Real, fan> found{};
    for (std::size_t part = 0; part < parts; ++part) hn::Store(nearest_[part], Tag(), &found[part * width]);
    for (std::size_t p = 0; p < fan; ++p) {
      const auto i = static_cast<std::size_t>(tree_.indices(leaf_)[p]);
      if constexpr (rough) {
        const auto place = std::bit_cast<std::uint32_t>(found[p]);
        double sum = 0;
        for (std::size_t c = 0; c < d(); ++c) {
          const double difference =
              static_cast<double>(own_[c * fan + p]) - tree_.leaf(place / fan)[c * fan + place % fan];
          sum += difference * difference;
        }
        request.neighbours[i] = static_cast<std::uint32_t>(tree_.indices(0)[place]);
        request.distances[i] = std::sqrt(sum);
      } else {
        request.neighbours[i] = static_cast<std::uint32_t>(found[p]);
        request.distances[i] = std::sqrt(hn::ExtractLane(best_[p / width], p % width));
      }
    }
    return true;
  }

 private:
  [[nodiscard]] std::size_t d() const { return Columns != 0 ? Columns : tree_.columns(); }

  template <class T>
  HWY_INLINE static Wide row(const T* rows, std::size_t number, std::size_t part) {
    const auto values = hn::Load(hn::Rebind<T, Tag>(), rows + number * fan + part * width);
    if constexpr (std::is_same_v<T, Real>) {
      return values;
    } else {
      return hn::PromoteTo(Tag(), values);
    }
  }
  template <class T>
  HWY_INLINE static Wide one(const T* column, std::size_t number = 0) {
    return hn::Set(Tag(), static_cast<Real>(column[number * fan]));
  }

  template <class Difference>
  [[nodiscard]] HWY_INLINE Wide squared(const Difference& difference) const {
    const Wide first = difference(0);
    Wide sum = hn::Mul(first, first);
    for (std::size_t c = 1; c < d(); ++c) {
      const Wide next = difference(c);
      sum = rough ? hn::MulAdd(next, next, sum) : hn::Add(sum, hn::Mul(next, next));
    }
    return sum;
  }

  [[nodiscard]] HWY_INLINE hn::Mask<Tag> beats(Wide distance, Wide index, std::size_t part) const {
    return hn::Or(hn::Lt(distance, best_[part]), hn::And(hn::Eq(distance, best_[part]), hn::Lt(index, nearest_[part])));
  }

  [[nodiscard]] bool decided() const {
    bool all = true;
    for (std::size_t part = 0; part < parts; ++part)
      all = all && hn::AllTrue(Tag(), hn::Gt(second_[part], limit_[part]));
    return all;
  }

  /// The rough search keeps a neighbour's place in the tree, as bits, and the exact one its index.
  template <bool Own>
  HWY_INLINE void compare(std::size_t leaf) {
    const Stored* points = tree_.leaf(leaf);
    const RoughBound bound(d());
    Wide most = hn::Zero(Tag());
    for (std::size_t part = 0; part < parts; ++part) {
      Wide best = best_[part];
      Wide second = second_[part];
      Wide nearest = nearest_[part];
#pragma GCC unroll 8
      for (std::size_t p = 0; p < fan; ++p) {
        Wide distance =
            squared([&](std::size_t c) HWY_ATTR { return hn::Sub(row(own_, c, part), one(points + p, c)); });
        if constexpr (rough) {
          const auto self =
              hn::Eq(hn::Iota(Tag(), static_cast<float>(part * width)), hn::Set(Tag(), static_cast<float>(p)));
          if constexpr (Own) distance = hn::IfThenElse(self, hn::Set(Tag(), INFINITY), distance);
          const auto place = hn::Set(hn::RebindToUnsigned<Tag>(), static_cast<std::uint32_t>(leaf * fan + p));
          nearest = hn::IfThenElse(hn::Lt(distance, best), hn::BitCast(Tag(), place), nearest);
          second = hn::Min(second, hn::Max(distance, best));
        } else {
          const Wide index = one(tree_.indices(leaf) + p);
          if constexpr (Own)
            distance =
                hn::IfThenElse(hn::Eq(index, row(tree_.indices(leaf), 0, part)), hn::Set(Tag(), INFINITY), distance);
          nearest = hn::IfThenElse(
              hn::Or(hn::Lt(distance, best), hn::And(hn::Eq(distance, best), hn::Lt(index, nearest))), index, nearest);
        }
        best = hn::Min(best, distance);
      }
      best_[part] = best;
      second_[part] = second;
      nearest_[part] = nearest;
      limit_[part] = rough ? hn::MulAdd(best, hn::Set(Tag(), bound.factor), hn::Set(Tag(), RoughBound::tiny)) : best;
      most = hn::Max(most, limit_[part]);
    }
    radius_ = hn::MaxOfLanes(Tag(), most);
    // A rough search cannot tell ties apart, and would visit them all. A short leaf's copies are not its business
    // either.
    if (rough && compared_++ % 128 == 0)
      gave_up_ = leaf_ + 1 == tree_.nodes(0) || (!decided() && (compared_ > 1 || ties_at_zero()));
  }

  [[nodiscard]] bool ties_at_zero() const { return !hn::AllFalse(Tag(), hn::Eq(second_[0], hn::Zero(Tag()))); }

  /// Whether the box might hold a better neighbour for any of the points.
  [[nodiscard]] HWY_INLINE bool wanted(const Stored* box, const std::int32_t* lowest_index) const {
    auto any = hn::FirstN(Tag(), 0);
    for (std::size_t part = 0; part < parts; ++part) {
      const Wide distance = squared([&](std::size_t c) HWY_ATTR {
        return hn::Sub(row(own_, c, part), hn::Min(hn::Max(row(own_, c, part), one(box, c)), one(box, d() + c)));
      });
      any = hn::Or(any, rough ? hn::Le(distance, limit_[part]) : beats(distance, one(lowest_index), part));
    }
    return !hn::AllFalse(Tag(), any);
  }

  /// A bit for each of a group's boxes that comes within the radius of the packet's own box.
  [[nodiscard]] HWY_INLINE unsigned within_reach(const Stored* group) const {
    unsigned bits = 0;
    for (std::size_t part = 0; part < parts; ++part) {
      const Wide distance = squared([&](std::size_t c) HWY_ATTR {
        const Wide gap =
            hn::Max(hn::Sub(row(group, c, part), one(box_, d() + c)), hn::Sub(one(box_, c), row(group, d() + c, part)));
        return hn::Max(gap, hn::Zero(Tag()));
      });
      std::array<std::uint8_t, 8> mask{};
      hn::StoreMaskBits(Tag(), hn::Le(distance, radius_), mask.data());
      bits |= unsigned{mask[0]} << part * width;
    }
    return bits;
  }

  void descend(std::size_t level, std::size_t group, unsigned done) {
    const Stored* boxes = tree_.box(level, group * fan);
    const unsigned real = (1U << std::min(fan, tree_.nodes(level) - group * fan)) - 1;
    for (unsigned open = within_reach(boxes) & real & ~done; open != 0 && !gave_up_; open &= open - 1) {
      const std::size_t node = group * fan + static_cast<std::size_t>(std::countr_zero(open));
      if (!wanted(boxes + node % fan, &tree_.lowest_index(level, node))) continue;
      if (level == 0) {
        compare<false>(node);
      } else {
        descend(level - 1, node, 0);
      }
    }
  }

  std::array<Wide, parts> best_{};
  std::array<Wide, parts> second_{};
  std::array<Wide, parts> nearest_{};
  std::array<Wide, parts> limit_{};  ///< nothing farther can be the neighbour
  Wide radius_{};                    ///< the greatest limit
  const BoxTree<Stored>& tree_;
  std::size_t leaf_;
  const Stored* own_;
  const Stored* box_;
  unsigned compared_ = 0;
  bool gave_up_ = false;
};

template <std::size_t Columns, class Stored>
void search_leaves(const BoxTree<Stored>& tree, std::size_t first, std::size_t last, const SearchRequest& request) {
  for (std::size_t leaf = first; leaf < last; ++leaf) {
    for (const std::int32_t index : std::span(tree.indices(leaf), fan)) {
      __builtin_prefetch(request.neighbours + index, 1);
      __builtin_prefetch(request.distances + index, 1);
    }
    if constexpr (std::is_same_v<Stored, float>) {
      if (Packet<Columns, float, float>(tree, leaf).report(request)) continue;
    }
    static_cast<void>(Packet<Columns, Stored, double>(tree, leaf).report(request));
  }
}

void search_narrow(const BoxTree<float>& tree, std::size_t first, std::size_t last, const SearchRequest& request) {
  (tree.columns() == 3 ? search_leaves<3, float> : search_leaves<0, float>)(tree, first, last, request);
}

void search_wide(const BoxTree<double>& tree, std::size_t first, std::size_t last, const SearchRequest& request) {
  (tree.columns() == 3 ? search_leaves<3, double> : search_leaves<0, double>)(tree, first, last, request);
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(search_narrow);
HWY_EXPORT(search_wide);

void search_one_each(const BoxTree<float>& tree, std::size_t first, std::size_t last, const SearchRequest& request) {
  HWY_DYNAMIC_DISPATCH(search_narrow)(tree, first, last, request);
}

void search_one_each(const BoxTree<double>& tree, std::size_t first, std::size_t last, const SearchRequest& request) {
  HWY_DYNAMIC_DISPATCH(search_wide)(tree, first, last, request);
}

}  // namespace kmbench::engine::cpu
#endif
