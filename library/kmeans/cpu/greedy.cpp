// greedy.hpp on the CPU, with a row in each lane of a vector.
#include "library/kmeans/greedy.hpp"

#include <array>
#include <numeric>

#include "library/core/scratch.hpp"
#include "library/core/simd.hpp"
#include "library/core/slices.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/kmeans/cpu/greedy.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::greedy::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<double>;
using Vector = hn::Vec<Tag>;
constexpr Tag tag;
constexpr std::size_t lanes = hn::MaxLanes(tag);

class Seeding {
 public:
  Seeding(const Points& points, std::span<const double> weights, int threads)
      : d_(points.d),
        vectors_((points.n + lanes - 1) / lanes),
        team_(threads, points.n * (d_ + 8), 0x10000),
        memory_(scratch<double>(vectors_ * lanes * (d_ + 2) + draws * d_)),
        shares_(memory_.get() + vectors_ * lanes * d_),
        nearest_(shares_ + vectors_ * lanes),
        drawn_(nearest_ + vectors_ * lanes),
        parts_(team_.parts) {
    const double heaviest = weights.empty() ? 1 : std::ranges::max(weights);
    points.visit([&](const auto* x) HWY_ATTR {
      for (std::size_t i = 0; i < vectors_ * lanes; ++i) {
        const std::size_t row = std::min(i, points.n - 1);
        for (std::size_t c = 0; c < d_; ++c) value(i, c) = static_cast<double>(x[row * d_ + c]);
        shares_[i] = i > row ? 0 : weights.empty() ? 1 : weights[i] / heaviest;
        nearest_[i] = 1;
      }
    });
  }

  std::vector<std::size_t> choose(std::size_t k, const Random& random, const std::function<void()>& between_steps) {
    std::array<std::size_t, most_steps(most_centres)> chosen{};
    std::array<double, chosen.size()> gained{HUGE_VAL};
    std::size_t step = 0;
    for (double greatest = 1, first_total = 0; step < most_steps(k); ++step) {
      between_steps();
      scale_ = unit_scale(greatest);
      const std::array<double, classes> ends = class_ends();
      if (step == 1) first_total = ends.back() / scale_;
      if (ends.back() == 0 || (step == k && !wants_spares(first_total, ends.back() / scale_))) break;
      std::array<std::size_t, draws> rows{};
      for (std::size_t draw = 0; draw < draws; ++draw) {
        rows[draw] = drawn_row(random, step * draws + draw, ends.data(),
                               [&](std::size_t i) HWY_ATTR { return std::floor(shares_[i] * nearest_[i] * scale_); });
        for (std::size_t c = 0; c < d_; ++c) drawn_[c * draws + draw] = value(rows[draw], c);
      }
      const Totals each = step > 0 ? gains() : Totals();
      const unsigned best = best_draw(each.data());
      if (step > 0) gained[step] = each[best] / scale_;
      chosen[step] = rows[best];
      greatest = take(best, step == 0);
    }
    std::vector<std::size_t> kept(step);
    for (std::size_t own = 0; own < step; ++own) kept[rank_of(own, gained.data(), step)] = chosen[own];
    kept.resize(std::min(step, k));
    return kept;
  }

 private:
  using Totals = std::array<double, draws>;

  double& value(std::size_t row, std::size_t c) { return memory_[(row / lanes * d_ + c) * lanes + row % lanes]; }

  [[nodiscard]] Vector units(std::size_t v, Vector distances) const {
    return hn::Floor(hn::LoadU(tag, shares_ + v * lanes) * distances * hn::Set(tag, scale_));
  }

  [[nodiscard]] std::array<double, classes> class_ends() const {
    std::array<double, classes> ends{};
    for (std::size_t v = 0; v < vectors_; ++v) {
      double* own = &ends[v * lanes % classes];
      hn::StoreU(hn::LoadU(tag, own) + units(v, hn::LoadU(tag, nearest_ + v * lanes)), tag, own);
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    return ends;
  }

  /// Of a vector of rows, from `Count` draws.
  template <std::size_t Count>
  HWY_INLINE void measure(std::size_t v, unsigned first_draw, std::array<Vector, Count>& sums) const {
    for (Vector& sum : sums) sum = hn::Zero(tag);
    const double* x = &memory_[v * d_ * lanes];
    for (std::size_t c = 0; c < d_; ++c) {
      const Vector values = hn::LoadU(tag, x + c * lanes);
#pragma GCC unroll 8
      for (std::size_t at = 0; at < Count; ++at) {
        const Vector step = values - hn::Set(tag, drawn_[c * draws + first_draw + at]);
        sums[at] += step * step;
      }
    }
  }

  Totals gains() {
    for_slices(team_, vectors_, [&](std::size_t part, std::size_t first, std::size_t last) HWY_ATTR {
      std::array<Vector, draws> gains{};
      for (Vector& gain : gains) gain = hn::Zero(tag);
      for (std::size_t v = first; v < last; ++v) {
        std::array<Vector, draws> sums{};
        measure(v, 0, sums);
        const Vector nearest = hn::LoadU(tag, nearest_ + v * lanes);
#pragma GCC unroll 8
        for (std::size_t at = 0; at < draws; ++at) gains[at] += units(v, hn::Max(nearest - sums[at], hn::Zero(tag)));
      }
      for (std::size_t at = 0; at < draws; ++at) parts_[part][at] = hn::GetLane(hn::SumOfLanes(tag, gains[at]));
    });
    Totals all{};
    for (const Totals& part : parts_) std::ranges::transform(all, part, all.begin(), std::plus());
    return all;
  }

  /// Returns the greatest chance that is left.
  double take(unsigned draw, bool is_first) {
    for_slices(team_, vectors_, [&](std::size_t part, std::size_t first, std::size_t last) HWY_ATTR {
      Vector greatest = hn::Zero(tag);
      for (std::size_t v = first; v < last; ++v) {
        std::array<Vector, 1> sums{};
        measure(v, draw, sums);
        const Vector nearest = is_first ? sums[0] : hn::Min(sums[0], hn::LoadU(tag, nearest_ + v * lanes));
        hn::StoreU(nearest, tag, nearest_ + v * lanes);
        greatest = hn::Max(greatest, hn::LoadU(tag, shares_ + v * lanes) * nearest);
      }
      parts_[part][0] = hn::GetLane(hn::MaxOfLanes(tag, greatest));
    });
    return std::ranges::max(parts_)[0];
  }

  std::size_t d_;
  std::size_t vectors_;
  Team team_;
  Scratch<double> memory_;  ///< begins with the values, as [vector][column][lane]
  double* shares_;
  double* nearest_;  ///< each row's squared distance from the chosen ones
  double* drawn_;    ///< [column][draw]
  double scale_ = 1;
  std::vector<Totals> parts_;
};

std::vector<std::size_t> choose(const Points& points, std::span<const double> weights, std::size_t k,
                                const Random& random, int threads, const std::function<void()>& between_steps) {
  return Seeding(points, weights, threads).choose(k, random, between_steps);
}

}  // namespace kmbench::engine::greedy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::greedy {

HWY_EXPORT(choose);

std::vector<std::size_t> choose_rows(const Points& points, std::span<const double> weights, std::size_t k,
                                     const Random& random, int threads, const std::function<void()>& between_steps) {
  return HWY_DYNAMIC_DISPATCH(choose)(points, weights, k, random, threads, between_steps);
}

}  // namespace kmbench::engine::greedy
#endif
