// The two 16-bit floating-point element types. Each converts implicitly and exactly to float, in which all arithmetic
// on it is then done. This header needs only C++17, and works in CUDA device code.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#ifdef __CUDACC__
#define KMBENCH_HALF_FUNCTION __host__ __device__
#else
#define KMBENCH_HALF_FUNCTION
#endif

namespace kmbench {
namespace half_format {

/// A sign bit, an exponent, and so many bits of fraction, laid out as in IEEE 754.
template <int Fraction>
struct Layout {
  static constexpr int fraction_bits = Fraction;
  static constexpr int bias = (1 << (14 - Fraction)) - 1;
  static constexpr std::uint16_t infinity_bits = 0x7fff >> Fraction << Fraction;
  static constexpr std::uint16_t nan_bits = infinity_bits | 1 << (Fraction - 1);
};

template <class To, class From>
KMBENCH_HALF_FUNCTION inline To with_same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to{};
  memcpy(&to, &from, sizeof to);
  return to;
}

/// The nearest value, with ties to even. It rounds once, which going by way of float would not.
template <class Format>
KMBENCH_HALF_FUNCTION inline std::uint16_t nearest_bits(double value) {
  constexpr std::uint64_t one = 1;
  constexpr std::uint64_t leading = one << 52;
  const auto bits = with_same_bits<std::uint64_t>(value);
  const std::uint64_t sign = bits >> 48 & 0x8000;
  const std::uint64_t fraction = bits & (leading - 1);
  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023;
  if (exponent == 1024 && fraction != 0) return static_cast<std::uint16_t>(sign | Format::nan_bits);
  if (exponent > Format::bias) return static_cast<std::uint16_t>(sign | Format::infinity_bits);
  // Subnormals step as the lowest normal binade does.
  const int binade = exponent > 1 - Format::bias ? exponent : 1 - Format::bias;
  const int dropped = 52 - Format::fraction_bits + binade - exponent;
  if (dropped > 53) return static_cast<std::uint16_t>(sign);
  const std::uint64_t digits = leading | fraction;
  const std::uint64_t steps = (digits + (one << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
  // The leading digit adds one to the exponent field. So does a carry, which at the top makes infinity.
  const auto field = static_cast<std::uint64_t>(binade + Format::bias - 1);
  return static_cast<std::uint16_t>(sign | ((field << Format::fraction_bits) + steps));
}

}  // namespace half_format

/// IEEE 754 binary16, with the bits of CUDA's `__half` and NumPy's `float16`: 11 digits, from 2^-24 to 65,504.
struct Float16 {
  using Format = half_format::Layout<10>;

  std::uint16_t bits;

  Float16() = default;
  /// Rounds to nearest, with ties to even.
  KMBENCH_HALF_FUNCTION explicit Float16(double value) : bits(half_format::nearest_bits<Format>(value)) {}
  KMBENCH_HALF_FUNCTION static constexpr Float16 from_bits(std::uint16_t pattern) {
    Float16 value{};
    value.bits = pattern;
    return value;
  }

  KMBENCH_HALF_FUNCTION operator float() const {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    // Masks in place of branches, so that loops vectorise. A subnormal m 2^-24 is read as the normal 2^-14 + m 2^-24,
    // and 2^-14 then taken away, so that no float is ever subnormal.
    using half_format::with_same_bits;
    constexpr std::uint32_t unit = 1U << 23;  // of a float's exponent field
    const std::uint32_t magnitude = (bits & 0x7fffU) << 13;
    const std::uint32_t field = magnitude & 31 * unit;
    const std::uint32_t if_subnormal = 0U - static_cast<std::uint32_t>(field == 0);
    const std::uint32_t if_not_finite = 0U - static_cast<std::uint32_t>(field == 31 * unit);
    const std::uint32_t rebiased = magnitude + 112 * unit + (if_subnormal & unit) + (if_not_finite & 112 * unit);
    const float value = with_same_bits<float>(rebiased) - with_same_bits<float>(if_subnormal & 113 * unit);
    return with_same_bits<float>(with_same_bits<std::uint32_t>(value) | (bits & 0x8000U) << 16);
#endif
  }
};

/// The upper half of a float, with the bits of CUDA's `__nv_bfloat16` and PyTorch's `bfloat16`: 8 digits, from 2^-133
/// to nearly 2^128.
struct BFloat16 {
  using Format = half_format::Layout<7>;

  std::uint16_t bits;

  BFloat16() = default;
  /// Rounds to nearest, with ties to even.
  KMBENCH_HALF_FUNCTION explicit BFloat16(double value) : bits(half_format::nearest_bits<Format>(value)) {}
  KMBENCH_HALF_FUNCTION static constexpr BFloat16 from_bits(std::uint16_t pattern) {
    BFloat16 value{};
    value.bits = pattern;
    return value;
  }

  KMBENCH_HALF_FUNCTION operator float() const { return half_format::with_same_bits<float>(std::uint32_t{bits} << 16); }
};

template <class T>
inline constexpr bool is_half_v = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

namespace half_format {

/// float's limits, but for those that depend on the layout.
template <class T, class Format = typename T::Format>
struct Limits : std::numeric_limits<float> {
  static constexpr bool is_iec559 = std::is_same_v<T, Float16>;
  static constexpr int digits = Format::fraction_bits + 1;
  static constexpr int digits10 = Format::fraction_bits * 301 / 1000;
  static constexpr int max_digits10 = digits * 301 / 1000 + 2;
  static constexpr int min_exponent = 2 - Format::bias;
  static constexpr int max_exponent = 1 + Format::bias;
  static constexpr int min_exponent10 = (min_exponent - 1) * 301 / 1000;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000;

  static constexpr T denorm_min() noexcept { return T::from_bits(1); }
  static constexpr T min() noexcept { return power_of_two(min_exponent - 1); }
  static constexpr T max() noexcept { return T::from_bits(Format::infinity_bits - 1); }
  static constexpr T lowest() noexcept { return T::from_bits(0x8000 | (Format::infinity_bits - 1)); }
  static constexpr T epsilon() noexcept { return power_of_two(1 - digits); }
  static constexpr T round_error() noexcept { return power_of_two(-1); }
  static constexpr T infinity() noexcept { return T::from_bits(Format::infinity_bits); }
  static constexpr T quiet_NaN() noexcept { return T::from_bits(Format::nan_bits); }
  static constexpr T signaling_NaN() noexcept { return T::from_bits(Format::infinity_bits | 1); }

 private:
  static constexpr T power_of_two(int exponent) {
    return T::from_bits(static_cast<std::uint16_t>((exponent + Format::bias) << Format::fraction_bits));
  }
};

}  // namespace half_format
}  // namespace kmbench

namespace std {
template <>
struct numeric_limits<kmbench::Float16> : kmbench::half_format::Limits<kmbench::Float16> {};
template <>
struct numeric_limits<kmbench::BFloat16> : kmbench::half_format::Limits<kmbench::BFloat16> {};
}  // namespace std

#undef KMBENCH_HALF_FUNCTION
