// k neighbours for each of the tree's own points. Neighbouring points search together, one in each lane of a vector,
// outwards from their leaf. The lanes keep only their k + 1 least distances, in order, and a log of the points that
// came within anyone's limit. Each lane then takes from the log what is within its last limit, and ranks that exactly.
//
// Where float32 holds the points the first step is in float32, and rough.hpp widens the limit. Ties can fill the log.
// Those points, and all points for a large k, walk the tree alone.
#include <array>
#include <bit>

#include "library/core/simd.hpp"
#include "library/distance/rough.hpp"
#include "library/neighbors/cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/neighbors/cpu_packets.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Keeping a list in order costs each point that joins it k steps.
constexpr std::size_t most_for_packets = 128;

/// `Columns` is d, or 0 for any.
template <std::size_t Columns, class Real>
class Packets {
  static constexpr std::size_t fan = BoxTree<Real>::fan;
  using Tag = hn::CappedTag<Real, fan>;
  using Wide = hn::Vec<Tag>;
  static constexpr std::size_t width = hn::MaxLanes(Tag());

 public:
  Packets(const BoxTree<Real>& tree, const SearchRequest& request)
      : tree_(tree),
        request_(request),
        length_(request.k + 1),
        most_logged_(request.k <= most_for_packets ? 256 + 24 * request.k : 0),
        least_(scratch<Real>(length_ * width)),
        log_(scratch<Real>((most_logged_ + fan) * width)),
        places_(most_logged_ + fan),
        masks_(places_.size() / 64 * width + width),
        squares_(places_.size() + fan),
        indices_(squares_.size()),
        ranked_(squares_.size()),
        query_(tree.columns()),
        best_(request.k) {}

  void search(std::size_t leaf) {
    for (std::size_t first = 0; first < tree_.points_in(leaf); first += width) {
      const bool fits = most_logged_ > 0 && gather(leaf, first);
      const std::size_t kept = fits ? sift_log() : 0;
      for (std::size_t p = first; p < std::min(first + width, tree_.points_in(leaf)); ++p) {
        const auto self = static_cast<std::uint32_t>(tree_.indices(leaf)[p]);
        tree_.read_point(leaf * fan + p, query_.data());
        if (fits) {
          rank(self, measure(p - first, kept, self));
          continue;
        }
        best_.clear();
        search_for(tree_, query_.data(), self, best_);
        best_.write(request_, self);
      }
    }
  }

 private:
  [[nodiscard]] std::size_t d() const { return Columns != 0 ? Columns : tree_.columns(); }

  template <class Other>
  [[nodiscard]] HWY_INLINE Wide squared_to(const Other& other) const {
    Wide sum = hn::Zero(Tag());
    for (std::size_t c = 0; c < d(); ++c) {
      const Wide own = hn::Load(Tag(), own_ + c * fan);
      const Wide difference = hn::Sub(own, other(c, own));
      sum = std::is_same_v<Real, float> ? hn::MulAdd(difference, difference, sum)
                                        : hn::Add(sum, hn::Mul(difference, difference));
    }
    return sum;
  }

  [[nodiscard]] HWY_INLINE bool is_within(Wide distance) const {
    return !hn::AllFalse(Tag(), hn::Le(distance, limit_));
  }

  /// Returns false if the log overflowed.
  bool gather(std::size_t leaf, std::size_t first) {
    own_ = tree_.leaf(leaf) + first;
    limit_ = hn::Set(Tag(), INFINITY);
    for (std::size_t at = 0; at < length_; ++at) hn::Store(limit_, Tag(), &least_[at * width]);
    logged_ = 0;
    compare(leaf);
    for (std::size_t level = 0, node = leaf; level < tree_.depth(); ++level, node /= fan)
      descend(level, node / fan, 1U << node % fan);
    return logged_ <= most_logged_;
  }

  HWY_INLINE void compare(std::size_t leaf) {
    const Real* points = tree_.leaf(leaf);
    const std::size_t before = logged_;
    std::size_t end = before;
    for (std::size_t p = 0, count = tree_.points_in(leaf); p < count; ++p) {
      const Wide distance =
          squared_to([&](std::size_t c, Wide /*own*/) HWY_ATTR { return hn::Set(Tag(), points[c * fan + p]); });
      hn::Store(distance, Tag(), &log_[end * width]);
      places_[end] = static_cast<std::uint32_t>(leaf * fan + p);
      end += is_within(distance) ? 1 : 0;
    }
    logged_ = end;
    // Two at a time: the least i + 1 of a list and a sorted pair end with one of three values.
    Real* least = least_.get();
    for (std::size_t at = before; at < end; at += 2) {
      const Wide one = hn::Load(Tag(), &log_[at * width]);
      const Wide other = at + 1 < end ? hn::Load(Tag(), &log_[(at + 1) * width]) : hn::Set(Tag(), INFINITY);
      const Wide lesser = hn::Min(one, other);
      const Wide greater = hn::Max(one, other);
      Wide by_one = lesser;
      Wide by_two = hn::Set(Tag(), INFINITY);
      Wide coming = greater;
      for (std::size_t i = 0, length = length_; i < length; ++i) {
        const Wide held = hn::Load(Tag(), least + i * width);
        hn::Store(hn::Min(held, hn::Min(by_one, by_two)), Tag(), least + i * width);
        by_one = hn::Max(held, lesser);
        by_two = coming;
        coming = hn::Max(held, greater);
      }
    }
    limit_ = hn::Load(Tag(), least + (length_ - 1) * width);
    if constexpr (std::is_same_v<Real, float>)
      limit_ = hn::MulAdd(limit_, hn::Set(Tag(), RoughBound(d()).factor), hn::Set(Tag(), RoughBound::tiny));
  }

  void descend(std::size_t level, std::size_t group, unsigned done) {
    const Real* boxes = tree_.box(level, group * fan);
    std::array<Wide, fan> distances;  // NOLINT(*-member-init)
    unsigned open = 0;
    for (std::size_t child = 0; child < fan; ++child) {
      distances[child] = squared_to([&](std::size_t c, Wide own) HWY_ATTR {
        return hn::Min(hn::Max(own, hn::Set(Tag(), boxes[c * fan + child])),
                       hn::Set(Tag(), boxes[(d() + c) * fan + child]));
      });
      open |= is_within(distances[child]) ? 1U << child : 0;
    }
    open &= ((1U << std::min(fan, tree_.nodes(level) - group * fan)) - 1) & ~done;
    for (; open != 0 && logged_ <= most_logged_; open &= open - 1) {
      const auto child = static_cast<std::size_t>(std::countr_zero(open));
      if (!is_within(distances[child])) continue;
      if (level == 0) {
        compare(group * fan + child);
      } else {
        descend(level - 1, group * fan + child, 0);
      }
    }
  }

  /// Keeps the places that are within some lane's limit, and gives each lane a bit for each of its own.
  std::size_t sift_log() {
    std::size_t kept = 0;
    for (std::size_t at = 0; at < logged_; ++at) {
      const Wide distance = hn::Load(Tag(), &log_[at * width]);
      hn::Store(distance, Tag(), &log_[kept * width]);
      places_[kept] = places_[at];
      kept += is_within(distance) ? 1 : 0;
    }
    using Words = hn::RebindToUnsigned<Tag>;
    using Word = hn::TFromD<Words>;
    constexpr std::size_t word_bits = 8 * sizeof(Word);
    for (std::size_t first = 0; first < kept; first += word_bits) {
      auto bits = hn::Zero(Words());
      for (std::size_t at = std::min(kept, first + word_bits); at-- > first;) {
        const auto within = hn::VecFromMask(Tag(), hn::Le(hn::Load(Tag(), &log_[at * width]), limit_));
        bits = hn::Sub(hn::Add(bits, bits), hn::BitCast(Words(), within));
      }
      std::array<Word, width> words{};
      hn::StoreU(bits, Words(), words.data());
      for (std::size_t lane = 0; lane < width; ++lane) {
        std::uint64_t& mask = masks_[first / 64 * width + lane];
        mask = (first % 64 == 0 ? 0 : mask) | std::uint64_t{words[lane]} << first % 64;
      }
    }
    return kept;
  }

  /// The contract's distances to a lane's own places. Returns how many there are.
  std::size_t measure(std::size_t lane, std::size_t kept, std::uint32_t self) {
    std::size_t count = 0;
    for (std::size_t first = 0; first < kept; first += 64) {
      for (std::uint64_t mask = masks_[first / 64 * width + lane]; mask != 0; mask &= mask - 1) {
        const std::size_t place = places_[first + static_cast<std::size_t>(std::countr_zero(mask))];
        const Real* point = tree_.leaf(0) + place / fan * fan * d() + place % fan;
        double sum = 0;
        for (std::size_t c = 0; c < d(); ++c) sum += (query_[c] - point[c * fan]) * (query_[c] - point[c * fan]);
        squares_[count] = sum;
        indices_[count] = static_cast<std::uint32_t>(tree_.indices(0)[place]);
        count += indices_[count] != self ? 1 : 0;
      }
    }
    return count;
  }

  /// A distance's rank is the count of those below it, unless two are equal.
  void rank(std::uint32_t self, std::size_t count) {
    const hn::CappedTag<double, fan> doubles;
    const hn::RebindToSigned<decltype(doubles)> counts;
    const std::size_t lanes = hn::Lanes(doubles);
    std::size_t total = 0;
    for (std::size_t first = 0; first < count && count <= 64; first += lanes) {
      const auto own = hn::LoadU(doubles, &squares_[first]);
      auto below = hn::Zero(counts);
      for (std::size_t at = 0; at < count; ++at)
        below =
            hn::Sub(below, hn::BitCast(counts, hn::VecFromMask(doubles, hn::Lt(hn::Set(doubles, squares_[at]), own))));
      std::array<std::int64_t, fan> ranks{};
      hn::StoreU(below, counts, ranks.data());
      for (std::size_t at = first; at < std::min(count, first + lanes); ++at) {
        ranked_[static_cast<std::size_t>(ranks[at - first])] = {squares_[at], indices_[at]};
        total += static_cast<std::size_t>(ranks[at - first]);
      }
    }
    if (total != count * (count - 1) / 2) {
      for (std::size_t at = 0; at < count; ++at) ranked_[at] = {squares_[at], indices_[at]};
      std::sort(ranked_.begin(), ranked_.begin() + static_cast<std::ptrdiff_t>(count));
    }
    for (std::size_t at = 0; at < request_.k; ++at) request_.write(self, at, ranked_[at]);
  }

  Wide limit_{};  ///< nothing farther can be a neighbour
  const BoxTree<Real>& tree_;
  SearchRequest request_;
  std::size_t length_;  ///< of the lists, in which a point also meets itself
  std::size_t most_logged_;
  const Real* own_ = nullptr;
  Scratch<Real> least_;
  Scratch<Real> log_;
  std::size_t logged_ = 0;
  std::vector<std::uint32_t> places_;
  std::vector<std::uint64_t> masks_;
  std::vector<double> squares_;
  std::vector<std::uint32_t> indices_;
  std::vector<Neighbour> ranked_;
  std::vector<double> query_;
  Best best_;
};

template <std::size_t Columns, class Real>
void search_by_packets(const BoxTree<Real>& tree, std::size_t first, std::size_t last, const SearchRequest& request) {
  Packets<Columns, Real> packets(tree, request);
  const std::size_t k = request.k;
  for (std::size_t leaf = first; leaf < last; ++leaf) {
    for (const std::int32_t index : std::span(tree.indices(leaf), tree.fan)) {
      for (std::size_t at = 0; at < std::min<std::size_t>(k + 7, 64); at += 8) {
        __builtin_prefetch(request.neighbours + static_cast<std::size_t>(index) * k + std::min(at, k - 1), 1);
        __builtin_prefetch(request.distances + static_cast<std::size_t>(index) * k + std::min(at, k - 1), 1);
      }
    }
    packets.search(leaf);
  }
}

void packets_narrow(const BoxTree<float>& tree, std::size_t first, std::size_t last, const SearchRequest& request) {
  (tree.columns() == 3 ? search_by_packets<3, float> : search_by_packets<0, float>)(tree, first, last, request);
}

void packets_wide(const BoxTree<double>& tree, std::size_t first, std::size_t last, const SearchRequest& request) {
  (tree.columns() == 3 ? search_by_packets<3, double> : search_by_packets<0, double>)(tree, first, last, request);
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(packets_narrow);
HWY_EXPORT(packets_wide);

void search_k_each(const BoxTree<float>& tree, std::size_t first, std::size_t last, const SearchRequest& request) {
  HWY_DYNAMIC_DISPATCH(packets_narrow)(tree, first, last, request);
}

void search_k_each(const BoxTree<double>& tree, std::size_t first, std::size_t last, const SearchRequest& request) {
  HWY_DYNAMIC_DISPATCH(packets_wide)(tree, first, last, request);
}

}  // namespace kmbench::engine::cpu
#endif
