// A point's part in the exact sums. Highway compiles this once for each instruction set.
#if defined(KMBENCH_MOVE_POINT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KMBENCH_MOVE_POINT_INL
#undef KMBENCH_MOVE_POINT_INL
#else
#define KMBENCH_MOVE_POINT_INL
#endif

#include "library/core/exact_sum.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

/// Takes a point from one cluster's sums and adds it to another's. Either may be null. `rest` has room for a row.
template <class T>
void move_point(const T* point, const SumLayout& layout, std::uint64_t* HWY_RESTRICT from,
                std::uint64_t* HWY_RESTRICT to, double* HWY_RESTRICT rest) {
  const std::size_t d = layout.bases.size();
  const double* HWY_RESTRICT anchors = layout.anchors.data();
  const std::size_t count_at = layout.anchors.size();
  std::copy_n(point, d, rest);
  std::int64_t left = 1;
  for (std::size_t row = count_at; row > 0 && left != 0;) {
    row -= d;
    left = 0;
    for (std::size_t c = 0; c < d; ++c) {
      const auto limb = static_cast<std::uint64_t>(take_limb(rest[c], anchors[row + c]));
      if (to != nullptr) to[row + c] += limb;
      if (from != nullptr) from[row + c] -= limb;
      left |= bits_of(rest[c]);
    }
  }
  if (to != nullptr) ++to[count_at];
  if (from != nullptr) --from[count_at];
}

/// The same for a weighted point, as SumShape::cut_product does it, in loops that vectorise. `rest` holds two rows.
template <class T>
void move_weighted(const T* point, double weight, const SumLayout& layout, std::uint64_t* HWY_RESTRICT from,
                   std::uint64_t* HWY_RESTRICT to, double* HWY_RESTRICT rest) {
  const std::size_t d = layout.d;
  const double* HWY_RESTRICT anchors = layout.anchors.data();
  double* HWY_RESTRICT high = rest;
  double* HWY_RESTRICT low = rest + d;
  const double scaled = weight * weight_scale;
  for (std::size_t c = 0; c < d; ++c) {
    const auto value = static_cast<double>(point[c]);
    high[c] = scaled * value;
    low[c] = std::fma(scaled, value, -high[c]);
  }
  const auto transfer = [&](std::size_t at, std::uint64_t limb) HWY_ATTR {
    if (to != nullptr) to[at] += limb;
    if (from != nullptr) from[at] -= limb;
  };
  std::int64_t left = 1;
  for (std::size_t row = layout.mass_at(); row > 0 && left != 0;) {
    row -= d;
    left = 0;
    for (std::size_t c = 0; c < d; ++c) {
      transfer(row + c,
               static_cast<std::uint64_t>(take_limb(high[c], anchors[row + c]) + take_limb(low[c], anchors[row + c])));
      left |= bits_of(high[c]) | bits_of(low[c]);
    }
  }
  layout.cut_weight(weight, anchors, transfer);
}

/// Row i of a table, with its weight if there are any.
template <class T>
HWY_INLINE void move_row(const T* x, const double* weights, std::size_t i, const SumLayout& layout, std::uint64_t* from,
                         std::uint64_t* to, double* rest) {
  if (weights != nullptr) return move_weighted(x + i * layout.d, weights[i], layout, from, to, rest);
  move_point(x + i * layout.d, layout, from, to, rest);
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
