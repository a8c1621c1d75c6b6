// Which centres can win somewhere in each of 16 boxes, with a box in each lane. A centre is out if the one that is best
// at the box's middle beats it, by FilterBound::margin, even at the corner that favours it most.
#if defined(KMBENCH_SIFT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KMBENCH_SIFT_INL
#undef KMBENCH_SIFT_INL
#else
#define KMBENCH_SIFT_INL
#endif

#include "library/distance/top_two-inl.hpp"
#include "library/kmeans/cpu/rounds.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

inline constexpr std::size_t fan = 16;

/// A box in the filter's frame.
template <std::size_t D>
struct Extent {
  std::array<float, D> low{};
  std::array<float, D> high{};

  Extent() {
    low.fill(INFINITY);
    high.fill(-INFINITY);
  }

  void include(const Extent& other) {
    for (std::size_t c = 0; c < D; ++c) {
      low[c] = std::min(low[c], other.low[c]);
      high[c] = std::max(high[c], other.high[c]);
    }
  }
};

template <std::size_t D>
struct Boxes {
  alignas(64) std::array<std::array<float, fan>, D> middle;
  std::array<std::array<float, fan>, D> half;
  std::array<float, fan> reach;  ///< the greatest squared norm in each

  void set(std::size_t box, const Extent<D>& extent) {
    reach[box] = 0;
    for (std::size_t c = 0; c < D; ++c) {
      middle[c][box] = (extent.low[c] + extent.high[c]) / 2;
      half[c][box] = std::max(extent.high[c] - middle[c][box], middle[c][box] - extent.low[c]);
      const float far = std::abs(middle[c][box]) + half[c][box];
      reach[box] += far * far;
    }
  }
};

class Sieve {
 public:
  explicit Sieve(std::size_t k) : boxes_of_(k + 32), kept_(k + 16), list_(k + 16) {}

  /// `centres` must rise, and hold every centre that can win in any of the boxes.
  template <std::size_t D>
  void sift(const Boxes<D>& boxes, std::span<const std::uint32_t> centres, const Pass& pass) {
    std::fill_n(boxes_of_.begin(), centres.size(), 0);
    for (std::size_t first = 0; first < fan; first += lanes) sift_vector(boxes, first, centres, pass);
    std::uint32_t once = 0;
    count_ = 0;
    contested_ = 0;
    for (std::size_t at = 0; at < centres.size(); ++at) {
      const std::uint32_t mask = boxes_of_[at];
      contested_ |= once & mask;
      once |= mask;
      kept_[count_] = centres[at];
      boxes_of_[count_] = mask;
      count_ += mask != 0 ? 1 : 0;
    }
  }

  /// A box's one candidate, or -1 if it has several.
  [[nodiscard]] std::int32_t only(std::size_t box) const { return (contested_ >> box & 1) != 0 ? -1 : best_[box]; }

  /// In rising order. Valid until the next call.
  std::span<const std::uint32_t> candidates(std::size_t box) {
    std::size_t size = 0;
    for (std::size_t at = 0; at < count_; ++at) {
      list_[size] = kept_[at];
      size += boxes_of_[at] >> box & 1;
    }
    return {list_.data(), size};
  }

 private:
  template <std::size_t D>
  void sift_vector(const Boxes<D>& boxes, std::size_t first, std::span<const std::uint32_t> centres, const Pass& pass) {
    const float* table = pass.scores.data();
    std::array<Vector, D> middle{};
    for (std::size_t c = 0; c < D; ++c) middle[c] = hn::Load(Floats(), &boxes.middle[c][first]);
    TopTwo top = empty_top_two();
    std::array<Vector, D + 1> winner{};
    winner.fill(splat(0));  // braces do not zero NEON's vectors
    for (const std::uint32_t j : centres) {
      const float* scorer = table + j * (D + 1);
      Vector score = splat(scorer[0]);
      for (std::size_t c = 0; c < D; ++c) score = hn::MulAdd(middle[c], splat(scorer[c + 1]), score);
      const auto better = hn::Lt(score, top.best);
      for (std::size_t c = 0; c <= D; ++c) winner[c] = hn::IfThenElse(better, splat(scorer[c]), winner[c]);
      enter(top, score, hn::Set(Indices(), static_cast<std::int32_t>(j)));
    }
    hn::StoreU(top.nearest, Indices(), &best_[first]);

    const FilterBound bound = pass.frame.bound;
    const Vector margin = hn::MulAdd(hn::Add(hn::Load(Floats(), &boxes.reach[first]), winner[0]),
                                     splat(4 * bound.gamma), splat(bound.tiny));
    for (std::size_t at = 0; at < centres.size(); ++at) {
      const float* scorer = table + centres[at] * (D + 1);
      Vector least = hn::Sub(splat(scorer[0]), winner[0]);
      for (std::size_t c = 0; c < D; ++c) {
        const Vector slope = hn::Sub(splat(scorer[c + 1]), winner[c + 1]);
        least = hn::NegMulAdd(hn::Abs(slope), hn::Load(Floats(), &boxes.half[c][first]),
                              hn::MulAdd(slope, middle[c], least));
      }
      boxes_of_[at] |= static_cast<std::uint32_t>(mask_bits(Floats(), hn::Le(least, margin)) << first);
    }
  }

  std::vector<std::uint32_t> boxes_of_;  ///< for each kept centre, a bit for each box in which it can win
  std::vector<std::uint32_t> kept_;
  std::vector<std::uint32_t> list_;
  std::array<std::int32_t, fan> best_{};
  std::size_t count_ = 0;
  std::uint32_t contested_ = 0;
};

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
