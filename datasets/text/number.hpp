// Numbers in cells, correctly rounded and whatever the locale.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

#include "kmbench/points.hpp"

namespace kmbench::data {

inline bool is_digit(char letter) { return static_cast<unsigned char>(letter - '0') < 10; }

/// Reads the number at `at` if it is of the everyday kind, with `mark` as its decimal mark, and within the contract.
/// Returns its end, or else null. This is where the time goes; `number_in` has the last word.
inline const char* take_plain_number(const char* at, const char* end, char mark, double& value) {
  static constexpr std::array<double, 20> powers{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                                 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
  const char* const start = at;
  const bool negative = at != end && *at == '-';
  at += negative ? 1 : 0;
  std::uint64_t digits = 0;
  const auto take_digits = [&] {
    const char* first = at;
    for (; at != end && is_digit(*at); ++at) digits = digits * 10 + static_cast<std::uint64_t>(*at - '0');
    return static_cast<std::size_t>(at - first);
  };
  const std::size_t whole = take_digits();
  if (whole == 0) return nullptr;
  std::size_t decimals = 0;
  if (at != end && *at == mark) {
    ++at;
    decimals = take_digits();
    if (decimals == 0) return nullptr;
  }
  if (whole + decimals < powers.size() && digits <= 1ULL << 53 && (at == end || (*at | 0x20) != 'e')) {
    // Both are exact, so the one division rounds correctly (Clinger, 1990).
    const auto exact = static_cast<double>(static_cast<std::int64_t>(digits));
    value = std::copysign(decimals == 0 ? exact : exact / powers[decimals], 0.5 - (negative ? 1 : 0));
    return at;
  }
  if (mark != '.') return nullptr;
  const auto [stop, error] = std::from_chars(start, end, value);
  return error == std::errc() && std::abs(value) <= max_magnitude ? stop : nullptr;
}

struct Number {
  double value = 0;  ///< infinite when it is too large for float64
  char mark = 0;     ///< its decimal mark, if it has one
};

/// The number that fills the cell, with either decimal mark. "nan" and "inf" are not numbers.
std::optional<Number> number_in(std::string_view cell);

/// Whether the cell is one of the words that stand in for a number: NA, NaN, inf, #DIV/0! and their like.
bool is_stand_in(std::string_view cell);

/// Whether a number's comma could as well be marking thousands, as in 12,345.
bool may_mark_thousands(std::string_view cell);

}  // namespace kmbench::data
