// The 64 points of one box: score them against its candidates, and move those that changed between the sums.
#if defined(KMBENCH_LEAF_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KMBENCH_LEAF_INL
#undef KMBENCH_LEAF_INL
#else
#define KMBENCH_LEAF_INL
#endif

#include <bit>

#include "library/kmeans/cpu/boxes.hpp"
#include "library/kmeans/cpu/sift-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

/// `General` allows for high labels and weights, which would slow the usual job by a tenth.
template <std::size_t D, class Real, bool General>
struct Leaf {
  using Nearest = std::array<std::int32_t, leaf_points>;

  Real* values;  ///< [column][point], once arranged
  std::uint16_t* labels;
  std::uint16_t* high_labels;  ///< null unless a label needs more than 16 bits
  const std::uint32_t* repeats;
  const double* weights;
  std::size_t count;

  /// Turns the rows into columns, making a short leaf up with copies of its first point.
  [[nodiscard]] Extent<D> arrange(const FilterFrame& frame) const {
    std::array<Real, D * leaf_points> rows;  // NOLINT(*-member-init): set just below
    for (std::size_t at = count * D; at < rows.size(); ++at) values[at] = values[at - count * D];
    std::copy_n(values, rows.size(), rows.begin());
    for (std::size_t i = 0; i < leaf_points; ++i) {
      for (std::size_t c = 0; c < D; ++c) values[c * leaf_points + i] = rows[i * D + c];
    }
    label_all(0);
    const hn::CappedTag<Real, 16> tag;
    Extent<D> extent;
    for (std::size_t c = 0; c < D; ++c) {
      auto low = hn::Load(tag, values + c * leaf_points);
      auto high = low;
      for (std::size_t i = 0; i < leaf_points; i += hn::Lanes(tag)) {
        low = hn::Min(low, hn::Load(tag, values + c * leaf_points + i));
        high = hn::Max(high, hn::Load(tag, values + c * leaf_points + i));
      }
      // The conversion never reverses the order of two values.
      const auto scale = static_cast<Real>(frame.scale);
      const auto offset = static_cast<Real>(frame.offsets[c]);
      extent.low[c] = to_frame(hn::GetLane(hn::MinOfLanes(tag, low)), scale, offset);
      extent.high[c] = to_frame(hn::GetLane(hn::MaxOfLanes(tag, high)), scale, offset);
    }
    return extent;
  }

  void prefetch() const {
    for (std::size_t at = 0; at < D * leaf_points; at += 64 / sizeof(Real)) __builtin_prefetch(values + at);
    __builtin_prefetch(labels);
    __builtin_prefetch(labels + leaf_points / 2);
    for (std::size_t at = 0; is_weighted() && at < count; at += 8) __builtin_prefetch(weights + at);
  }

  void assign(std::span<const std::uint32_t> candidates, float reach, const Pass& pass, std::uint64_t* sums) const {
    if (pass.first && candidates.size() == 1) {
      label_all(candidates.front());
      if (pass.summing) add_all(pass.layout, sums + candidates.front() * pass.layout.stride());
      return;
    }
    alignas(64) Nearest nearest;  // NOLINT(*-member-init): score fills it
    const std::uint64_t changed = score(candidates, reach, pass, nearest);
    // `score` compares with the low halves alone, so with high ones it cannot tell which labels stay.
    relabel(pass.first || is_high() ? ~std::uint64_t{0} : changed, nearest, candidates, pass, sums);
  }

 private:
  [[nodiscard]] bool is_high() const { return General && high_labels != nullptr; }
  [[nodiscard]] bool is_weighted() const { return General && weights != nullptr; }

  void label_all(std::uint32_t label) const {
    std::fill_n(labels, leaf_points, static_cast<std::uint16_t>(label));
    if (is_high()) std::fill_n(high_labels, leaf_points, static_cast<std::uint16_t>(label >> 16));
  }

  /// Moves each point that has a bit in `changed` to its nearest centre.
  HWY_INLINE void relabel(std::uint64_t changed, const Nearest& nearest, std::span<const std::uint32_t> candidates,
                          const Pass& pass, std::uint64_t* sums) const {
    for (changed &= ~std::uint64_t{0} >> (leaf_points - count); changed != 0; changed &= changed - 1) {
      const auto i = static_cast<std::size_t>(std::countr_zero(changed));
      const std::uint32_t to =
          nearest[i] >= 0 ? static_cast<std::uint32_t>(nearest[i]) : pass.recheck(values + i, leaf_points, candidates);
      const std::size_t from = labels[i] | (is_high() ? std::size_t{high_labels[i]} << 16 : 0);
      if (pass.summing) is_weighted() ? move_weighted(i, from, to, pass, sums) : move(i, from, to, pass, sums);
      labels[i] = static_cast<std::uint16_t>(to);
      if (is_high()) high_labels[i] = static_cast<std::uint16_t>(to >> 16);
    }
  }

  [[nodiscard]] HWY_INLINE Vector framed(std::size_t c, std::size_t i, const FilterFrame& frame) const {
    const Real* column = values + c * leaf_points + i;
    if constexpr (std::is_same_v<Real, float>) {
      return hn::Sub(hn::Mul(hn::Load(Floats(), column), splat(static_cast<float>(frame.scale))),
                     splat(static_cast<float>(frame.offsets[c])));
    } else {
      alignas(64) std::array<float, lanes> narrow;  // NOLINT(*-member-init): set just below
      for (std::size_t lane = 0; lane < lanes; ++lane)
        narrow[lane] = to_frame(column[lane], frame.scale, frame.offsets[c]);
      return hn::Load(Floats(), narrow.data());
    }
  }

  /// Writes each point's nearest centre, or -1 for a near-tie. Returns a bit for each that is not its label.
  HWY_INLINE std::uint64_t score(std::span<const std::uint32_t> candidates, float reach, const Pass& pass,
                                 Nearest& nearest) const {
    const float* table = pass.scores.data();
    float constant = 0;
    for (const std::uint32_t j : candidates) constant = std::max(constant, table[j * (D + 1)]);
    const Vector margin = splat(pass.frame.bound.margin(reach, constant));
    std::uint64_t changed = 0;
    for (std::size_t i = 0; i < leaf_points; i += 2 * lanes) {
      std::array<std::array<Vector, D>, 2> x{};
      std::array<TopTwo, 2> tops{};
      for (std::size_t half = 0; half < 2; ++half) {
        for (std::size_t c = 0; c < D; ++c) x[half][c] = framed(c, i + half * lanes, pass.frame);
      }
      const auto score_of = [&](std::size_t half, std::uint32_t j) HWY_ATTR {
        Vector sum = splat(table[j * (D + 1)]);
        for (std::size_t c = 0; c < D; ++c) sum = hn::MulAdd(x[half][c], splat(table[j * (D + 1) + c + 1]), sum);
        return sum;
      };
      for (std::size_t half = 0; half < 2; ++half) {
        tops[half] = {score_of(half, candidates[0]), splat(INFINITY),
                      hn::Set(Indices(), static_cast<std::int32_t>(candidates[0]))};
      }
      for (const std::uint32_t j : candidates.subspan(1)) {
        for (std::size_t half = 0; half < 2; ++half)
          enter(tops[half], score_of(half, j), hn::Set(Indices(), static_cast<std::int32_t>(j)));
      }
      for (std::size_t half = 0; half < 2; ++half) {
        const std::size_t at = i + half * lanes;
        const auto near_tie = hn::RebindMask(Indices(), hn::Le(hn::Sub(tops[half].second, tops[half].best), margin));
        const auto found = hn::Or(tops[half].nearest, hn::VecFromMask(Indices(), near_tie));
        hn::Store(found, Indices(), &nearest[at]);
        const auto old = hn::PromoteTo(Indices(), hn::Load(hn::Rebind<std::uint16_t, Indices>(), labels + at));
        changed |= mask_bits(Indices(), hn::Not(hn::Eq(found, old))) << at;
      }
    }
    return changed;
  }

  HWY_INLINE void move(std::size_t i, std::size_t from, std::size_t to, const Pass& pass,
                       std::uint64_t* HWY_RESTRICT sums) const {
    const std::size_t last = pass.layout.anchors.size();
    const double* anchors = pass.layout.anchors.data();
    const std::uint64_t weight = repeats != nullptr ? repeats[i] : 1;
    std::uint64_t* gains = sums + to * (last + 1);
    std::uint64_t* losses = sums + from * (last + 1);
    const std::uint64_t leaves = pass.first ? 0 : ~std::uint64_t{0};
    const auto transfer = [&](std::size_t at, std::uint64_t limb) HWY_ATTR {
      gains[at] += weight * limb;
      losses[at] -= weight * limb & leaves;
    };
    transfer(last, 1);
    for (std::size_t c = 0; c < D; ++c) {
      double rest = values[c * leaf_points + i];
      std::size_t at = last + c - D;
      transfer(at, static_cast<std::uint64_t>(take_limb(rest, anchors[at])));
      // Most values lie in the highest limb alone.
      while (bits_of(rest) << 1 != 0 && at >= D) [[unlikely]] {
        at -= D;
        transfer(at, static_cast<std::uint64_t>(take_limb(rest, anchors[at])));
      }
    }
  }

  void move_weighted(std::size_t i, std::size_t from, std::size_t to, const Pass& pass, std::uint64_t* sums) const {
    const SumShape shape = pass.layout;
    std::uint64_t* gains = sums + to * shape.stride();
    std::uint64_t* losses = sums + from * shape.stride();
    const std::uint64_t leaves = pass.first ? 0 : ~std::uint64_t{0};
    const auto transfer = [&](std::size_t at, std::uint64_t limb) HWY_ATTR {
      gains[at] += limb;
      losses[at] -= limb & leaves;
    };
    const double* anchors = pass.layout.anchors.data();
    shape.cut_weight(weights[i], anchors, transfer);
    for (std::size_t c = 0; c < D; ++c)
      shape.cut_product(weights[i], values[c * leaf_points + i], c, anchors, transfer);
  }

  /// Adds a value of each point to the limbs from `first` up to `end`, which lie `step` apart.
  static void add_limbs(std::array<double, leaf_points>& rest, std::size_t first, std::size_t end, std::size_t step,
                        const SumLayout& layout, std::uint64_t* sums) {
    std::int64_t left = 1;
    for (std::size_t at = end; at > first && left != 0;) {
      at -= step;
      const double anchor = layout.anchors[at];
      std::uint64_t total = 0;
      left = 0;
      for (double& value : rest) {
        total += static_cast<std::uint64_t>(take_limb(value, anchor));
        left |= bits_of(value);
      }
      sums[at] += total;
    }
  }

  void add_all_weighted(const SumLayout& layout, std::uint64_t* sums) const {
    std::array<double, leaf_points> scaled{};
    for (std::size_t i = 0; i < count; ++i) scaled[i] = weights[i] * weight_scale;
    for (std::size_t c = 0; c < D; ++c) {
      std::array<double, leaf_points> high;  // NOLINT(*-member-init): set just below
      std::array<double, leaf_points> low;   // NOLINT(*-member-init)
      for (std::size_t i = 0; i < leaf_points; ++i) {
        const double value = values[c * leaf_points + i];
        high[i] = scaled[i] * value;
        low[i] = std::fma(scaled[i], value, -high[i]);
      }
      add_limbs(high, c, layout.mass_at() + c, D, layout, sums);
      add_limbs(low, c, layout.mass_at() + c, D, layout, sums);
    }
    add_limbs(scaled, layout.mass_at(), layout.stride(), 1, layout, sums);
  }

  /// All the points to one cluster, in loops that vectorise.
  void add_all(const SumLayout& layout, std::uint64_t* sums) const {
    if (is_weighted()) return add_all_weighted(layout, sums);
    for (std::size_t c = 0; c < D; ++c) {
      std::array<double, leaf_points> rest;  // NOLINT(*-member-init): set just below
      std::copy_n(values + c * leaf_points, leaf_points, rest.begin());
      std::int64_t left = 1;
      for (std::size_t at = layout.anchors.size() + c; at >= D && left != 0;) {
        at -= D;
        const double anchor = layout.anchors[at];
        std::uint64_t total = 0;
        left = 0;
        for (std::size_t i = 0; i < count; ++i) {
          total += (repeats != nullptr ? repeats[i] : 1) * static_cast<std::uint64_t>(take_limb(rest[i], anchor));
          left |= bits_of(rest[i]);
        }
        sums[at] += total;
      }
    }
    sums[layout.anchors.size()] +=
        repeats != nullptr ? std::accumulate(repeats, repeats + count, std::uint64_t{0}) : count;
  }
};

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
