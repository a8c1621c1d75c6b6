// One query walks down the tree, to the nearest box first. All its arithmetic is the contract's, on eight boxes or
// points at a time; cpu_search.cpp says why that is safe on boxes.
#include <array>

#include "library/core/simd.hpp"
#include "library/neighbors/cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/neighbors/cpu_query.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Stored>
class Walk {
  static constexpr std::size_t fan = BoxTree<Stored>::fan;
  using Tag = hn::CappedTag<double, fan>;
  using Distances = std::array<double, fan>;

 public:
  Walk(const BoxTree<Stored>& tree, const double* query, std::uint32_t self, Best& best, std::size_t most)
      : tree_(tree), query_(query), self_(self), best_(best), most_(most) {
    descend(tree.depth() - 1, 0);
  }

  [[nodiscard]] std::size_t leaves() const { return leaves_; }

 private:
  HWY_INLINE static hn::Vec<Tag> load(const Stored* values) {
    if constexpr (std::is_same_v<Stored, double>) {
      return hn::Load(Tag(), values);
    } else {
      return hn::PromoteTo(Tag(), hn::Load(hn::Rebind<float, Tag>(), values));
    }
  }

  /// To eight points, or boxes. Returns a bit for each that is no farther than the worst so far.
  template <bool Boxes>
  HWY_INLINE unsigned measure(const Stored* rows, Distances& distances) const {
    const Tag tag;
    const std::size_t d = tree_.columns();
    unsigned within = 0;
    for (std::size_t first = 0; first < fan; first += hn::Lanes(tag)) {
      auto sum = hn::Zero(tag);
      for (std::size_t c = 0; c < d; ++c) {
        const auto own = hn::Set(tag, query_[c]);
        auto other = load(rows + c * fan + first);
        if constexpr (Boxes) other = hn::Min(hn::Max(own, other), load(rows + (d + c) * fan + first));
        sum = hn::Add(sum, hn::Mul(hn::Sub(own, other), hn::Sub(own, other)));
      }
      hn::StoreU(sum, tag, &distances[first]);
      std::array<std::uint8_t, 8> bits{};
      hn::StoreMaskBits(tag, hn::Le(sum, hn::Set(tag, best_.worst().squared)), bits.data());
      within |= unsigned{bits[0]} << first;
    }
    return within;
  }

  void compare(std::size_t leaf) {
    ++leaves_;
    Distances distances{};
    for (unsigned open = measure<false>(tree_.leaf(leaf), distances) & ((1U << tree_.points_in(leaf)) - 1); open != 0;
         open &= open - 1) {
      const auto p = static_cast<std::size_t>(std::countr_zero(open));
      if (const auto index = static_cast<std::uint32_t>(tree_.indices(leaf)[p]); index != self_)
        best_.offer({distances[p], index});
    }
  }

  void descend(std::size_t level, std::size_t group) {
    Distances distances{};
    const std::int32_t* lowest = &tree_.lowest_index(level, group * fan);
    const auto bound = [&](int child) {
      return Neighbour{distances[static_cast<std::size_t>(child)], static_cast<std::uint32_t>(lowest[child])};
    };
    const unsigned real = (1U << std::min(fan, tree_.nodes(level) - group * fan)) - 1;
    for (unsigned open = measure<true>(tree_.box(level, group * fan), distances) & real;
         open != 0 && leaves_ < most_;) {
      int nearest = std::countr_zero(open);
      for (unsigned rest = open & (open - 1); rest != 0; rest &= rest - 1)
        nearest = bound(std::countr_zero(rest)) < bound(nearest) ? std::countr_zero(rest) : nearest;
      if (!(bound(nearest) < best_.worst())) return;
      open &= ~(1U << nearest);
      const std::size_t node = group * fan + static_cast<std::size_t>(nearest);
      if (level == 0) {
        compare(node);
      } else {
        descend(level - 1, node);
      }
    }
  }

  const BoxTree<Stored>& tree_;
  const double* query_;
  std::uint32_t self_;
  Best& best_;
  std::size_t most_;
  std::size_t leaves_ = 0;
};

std::size_t walk_narrow(const BoxTree<float>& tree, const double* query, std::uint32_t self, Best& best,
                        std::size_t most) {
  return Walk<float>(tree, query, self, best, most).leaves();
}

std::size_t walk_wide(const BoxTree<double>& tree, const double* query, std::uint32_t self, Best& best,
                      std::size_t most) {
  return Walk<double>(tree, query, self, best, most).leaves();
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(walk_narrow);
HWY_EXPORT(walk_wide);

std::size_t search_for(const BoxTree<float>& tree, const double* query, std::uint32_t self, Best& best,
                       std::size_t most) {
  return HWY_DYNAMIC_DISPATCH(walk_narrow)(tree, query, self, best, most);
}

std::size_t search_for(const BoxTree<double>& tree, const double* query, std::uint32_t self, Best& best,
                       std::size_t most) {
  return HWY_DYNAMIC_DISPATCH(walk_wide)(tree, query, self, best, most);
}

}  // namespace kmbench::engine::cpu
#endif
