// A squared distance by Adding::interleaved. Highway compiles this once for each instruction set.
#if defined(KMBENCH_INTERLEAVED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KMBENCH_INTERLEAVED_INL
#undef KMBENCH_INTERLEAVED_INL
#else
#define KMBENCH_INTERLEAVED_INL
#endif

#include <array>

#include "library/kmeans/row_kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

template <std::size_t Count>
HWY_INLINE double fold(const std::array<double, Count>& sums) {
  if constexpr (Count == 1) {
    return sums[0];
  } else {
    std::array<double, Count / 2> half;  // NOLINT(*-member-init): set just below
    for (std::size_t l = 0; l < half.size(); ++l) half[l] = sums[l] + sums[l + half.size()];
    return fold(half);
  }
}

/// Sums that no column goes to are zero, so a short row needs only `Count` of them.
template <std::size_t Count, class T, class U>
HWY_INLINE double interleaved_in(const T* a, const U* b, std::size_t d) {
  const auto square = [&](std::size_t c) HWY_ATTR {
    const double difference = static_cast<double>(a[c]) - static_cast<double>(b[c]);
    return difference * difference;
  };
  std::array<double, Count> sums{};
  std::size_t first = 0;
  for (; first + Count <= d; first += Count) {
    for (std::size_t l = 0; l < Count; ++l) sums[l] += square(first + l);
  }
  if (first == d) return fold(sums);
  for (std::size_t l = 0; l < Count; ++l) sums[l] += first + l < d ? square(first + l) : 0;
  return fold(sums);
}

template <class T, class U>
HWY_INLINE double interleaved_distance(const T* a, const U* b, std::size_t d) {
  if (d <= 4) return interleaved_in<4>(a, b, d);
  return d <= 8 ? interleaved_in<8>(a, b, d) : interleaved_in<interleaved_sums>(a, b, d);
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
