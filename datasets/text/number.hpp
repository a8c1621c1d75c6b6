// Numbers in cells, correctly rounded and whatever the locale.
#pragma once

#include <optional>
#include <string_view>

namespace kmbench::data {

inline bool is_digit(char letter) { return static_cast<unsigned char>(letter - '0') < 10; }

/// Reads the number at `at` if it is of the everyday kind, with `mark` as its decimal mark, and within the contract.
/// Returns its end, or else null. This is where the time goes; `number_in` has the last word.
const char* take_plain_number(const char* at, const char* end, char mark, double& value);

/// The same for a number with no decimal mark or exponent, which is quicker to read as an integer.
const char* take_whole_number(const char* at, const char* end, double& value);

struct Number {
  double value = 0;  ///< infinite when it is too large for float64
  char mark = 0;     ///< its decimal mark, if it has one
};

/// The number that fills the cell, with either decimal mark. "nan" and "inf" are not numbers.
std::optional<Number> number_in(std::string_view cell);

/// Whether the cell is one of the words that stand in for a number: NA, NaN, inf, #DIV/0! and their like.
bool is_stand_in(std::string_view cell);

/// Whether the cell is a stand-in, or has no digit and no letter.
bool is_missing(std::string_view cell);

/// Whether a number's comma could as well be marking thousands, as in 12,345.
bool may_mark_thousands(std::string_view cell);

}  // namespace kmbench::data
