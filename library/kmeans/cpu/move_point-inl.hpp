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

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
