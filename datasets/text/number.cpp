#include "datasets/text/number.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>

#include "datasets/text/encoding.hpp"
#include "kmbench/points.hpp"

namespace kmbench::data {
namespace {

/// Removes a leading sign, typeset or plain, and returns whether it was a minus.
bool take_sign(std::string_view& cell) {
  constexpr std::string_view minus_sign = "\xe2\x88\x92";
  const bool negative = cell.starts_with('-') || cell.starts_with(minus_sign);
  if (negative || cell.starts_with('+')) cell.remove_prefix(cell.starts_with(minus_sign) ? minus_sign.size() : 1);
  return negative;
}

/// Returns the number's end, which is `at` if there is none. Beyond float64's range the value is 0 or infinite.
const char* parse_double(const char* at, const char* end, char mark, double& value) {
  const fast_float::parse_options options(fast_float::chars_format::general, mark);
  return fast_float::from_chars_advanced(at, end, value, options).ptr;
}

}  // namespace

[[gnu::flatten]] const char* take_plain_number(const char* at, const char* end, char mark, double& value) {
  // fast_float would branch on the sign, which in most data cannot be predicted.
  const int minus = int{at != end && *at == '-'};
  at += minus;
  if (at == end || !is_digit(*at)) return nullptr;
  double magnitude = 0;
  const char* stop = parse_double(at, end, mark, magnitude);
  value = std::copysign(magnitude, 0.5 - minus);
  return is_digit(stop[-1]) && magnitude <= max_magnitude ? stop : nullptr;
}

const char* take_whole_number(const char* at, const char* end, double& value) {
  std::int64_t whole = 0;
  const auto [stop, error] = std::from_chars(at, end, whole);
  value = static_cast<double>(whole);
  // An integer has no -0.
  return error == std::errc() && (*at != '-' || whole != 0) ? stop : nullptr;
}

std::optional<Number> number_in(std::string_view cell) {
  const bool negative = take_sign(cell);
  if (cell.empty() || (!is_digit(cell.front()) && cell.front() != '.')) return std::nullopt;

  Number number;
  const std::string_view rest(std::ranges::find_if_not(cell, is_digit), cell.end());
  if (rest.starts_with('.') || (rest.starts_with(',') && rest.size() > 1 && is_digit(rest[1]))) number.mark = rest[0];
  std::string respelled;
  if (const std::size_t d = cell.find('D'); d < cell.size() - 1 && (cell[d + 1] == '+' || cell[d + 1] == '-')) {
    respelled = cell;
    respelled[d] = 'e';  // Fortran's exponent
    cell = respelled;
  }
  const char mark = number.mark == ',' ? ',' : '.';
  if (parse_double(cell.begin(), cell.end(), mark, number.value) != cell.end()) return std::nullopt;
  if (negative) number.value = -number.value;
  return number;
}

bool is_stand_in(std::string_view cell) {
  constexpr std::array<std::string_view, 15> words{"na",      "n/a",      "nan",    "null",  "none",
                                                   "inf",     "infinity", "?",      "#n/a",  "#div/0!",
                                                   "#value!", "#ref!",    "#name?", "#num!", "#null!"};
  // Sodium is a likely name for a column.
  if (cell == "Na") return false;
  take_sign(cell);
  return std::ranges::any_of(words, [&](std::string_view word) {
    return std::ranges::equal(cell, word, [](unsigned char a, char b) { return std::tolower(a) == b; });
  });
}

bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 4> marks{"<NA>", "\\N", "nan(ind)", "-nan(ind)"};
  return !has_letter_or_digit(cell) || std::ranges::count(marks, cell) > 0 || is_stand_in(cell);
}

bool may_mark_thousands(std::string_view cell) {
  take_sign(cell);
  const std::size_t comma = cell.find(',');
  return comma <= 3 && cell.size() == comma + 4 && cell.front() != '0';
}

}  // namespace kmbench::data
