// The search's loops over the columns of a row or a centre, for the compiler to turn into vector code.
#if defined(KMBENCH_SEARCH_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KMBENCH_SEARCH_ROWS_INL
#undef KMBENCH_SEARCH_ROWS_INL
#else
#define KMBENCH_SEARCH_ROWS_INL
#endif

#include <hwy/highway.h>

#include "library/kmeans/search/rules.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

inline constexpr std::size_t block = int8::block_columns;
using Block = std::array<float, block>;

/// The order of rules.hpp, until so many sums are left.
template <std::size_t Left>
HWY_INLINE std::array<float, Left> folded(const Block& sums) {
  std::array<float, block / 2> pairs;  // NOLINT(*-member-init)
  for (std::size_t at = 0; at < pairs.size(); ++at) pairs[at] = sums[2 * at] + sums[2 * at + 1];
#pragma GCC unroll 5
  for (std::size_t size = block / 4; size >= Left; size /= 2) {
    for (std::size_t at = 0; at < size; ++at) pairs[at] += pairs[at + size];
  }
  std::array<float, Left> left{};
  std::copy_n(pairs.begin(), Left, left.begin());
  return left;
}

template <class Term>
HWY_INLINE float column_total(std::size_t width, const Term& term) {
  Block sums{};
  for (std::size_t first = 0; first < width; first += block) {
    for (std::size_t c = 0; c < block; ++c) sums[c] += term(first + c);
  }
  return folded<1>(sums)[0];
}

/// Of values that are not negative. Their bits are in their order, and compilers will reduce whole numbers.
template <class Term>
HWY_INLINE float greatest_of(std::size_t count, const Term& term) {
  std::int32_t greatest = 0;
  for (std::size_t at = 0; at < count; ++at) greatest = std::max(greatest, std::bit_cast<std::int32_t>(term(at)));
  return std::bit_cast<float>(greatest);
}

inline float step_of(const float* row, std::size_t width) {
  search::Extent extent{greatest_of(
      width / 2, [=](std::size_t at) HWY_ATTR { return std::abs(row[2 * at]) + std::abs(row[2 * at + 1]); })};
  for (std::size_t first = 0; first < width; first += block) {
    Block squares;  // NOLINT(*-member-init)
    for (std::size_t c = 0; c < block; ++c) squares[c] = row[first + c] * row[first + c];
    const auto [even, odd] = folded<2>(squares);
    extent.squares = std::max({extent.squares, even, odd});
  }
  return extent.step();
}

template <class A, class B>
HWY_INLINE std::int32_t product_of(const A* one, const B* other, std::size_t width) {
  std::int32_t sum = 0;
  for (std::size_t c = 0; c < width; ++c)
    sum += static_cast<std::int16_t>(one[c]) * static_cast<std::int16_t>(other[c]);
  return sum;
}

/// Returns the whole numbers' sum of squares.
inline std::int32_t round_row(const float* HWY_RESTRICT row, std::size_t width, float step,
                              std::int8_t* HWY_RESTRICT rounded) {
  const float inverse = 1 / step;
  std::int32_t squares = 0;
  for (std::size_t c = 0; c < width; ++c) {
    const auto value = static_cast<std::int16_t>(search::whole_number(row[c] * inverse));
    rounded[c] = static_cast<std::int8_t>(value);
    squares += value * value;
  }
  return squares;
}

/// Writes the first d of the row's values.
inline void place_row(const search::Frame& shared_frame, const Points& points, std::size_t i, float* HWY_RESTRICT row) {
  points.visit([=, frame = shared_frame, d = points.d](const auto* x) HWY_ATTR {
    for (std::size_t c = 0; c < d; ++c) row[c] = frame.place(static_cast<double>(x[i * d + c]), c);
  });
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
