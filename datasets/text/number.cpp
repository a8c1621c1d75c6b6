#include "datasets/text/number.hpp"

#include <algorithm>
#include <cctype>
#include <string>

namespace kmbench::data {
namespace {

/// Removes a leading sign, typeset or plain, and returns whether it was a minus.
bool take_sign(std::string_view& cell) {
  constexpr std::string_view minus_sign = "\xe2\x88\x92";
  const bool negative = cell.starts_with('-') || cell.starts_with(minus_sign);
  if (negative || cell.starts_with('+')) cell.remove_prefix(cell.starts_with(minus_sign) ? minus_sign.size() : 1);
  return negative;
}

/// Whether a number beyond float64's range is tiny, as opposed to huge.
bool is_tiny(std::string_view text) {
  const std::size_t e = std::min(text.find_first_of("eE"), text.size());
  double exponent = 0;
  for (const char letter : text.substr(e)) exponent = is_digit(letter) ? exponent * 10 + (letter - '0') : exponent;
  const auto point = static_cast<double>(std::min(text.find('.'), e));
  const double place = point - static_cast<double>(text.find_first_of("123456789"));
  return place + (text.find('-', e) != std::string_view::npos ? -exponent : exponent) < 0;
}

}  // namespace

std::optional<Number> number_in(std::string_view cell) {
  const bool negative = take_sign(cell);
  if (cell.empty() || (!is_digit(cell.front()) && cell.front() != '.')) return std::nullopt;

  Number number;
  // Most cells fit this; a longer one gets memory of its own.
  std::array<char, 40> room;  // NOLINT(*-member-init): written before it is read
  std::string more(cell.size() > room.size() ? cell.size() : 0, ' ');
  char* const text = more.empty() ? room.data() : more.data();
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const char letter = text[i] = cell[i];
    if (is_digit(letter)) continue;
    const char next = i + 1 < cell.size() ? cell[i + 1] : ' ';
    if (letter == '.' || letter == ',') number.mark = letter;
    if (letter == ',' && is_digit(next)) text[i] = '.';
    if (letter == 'D' && (next == '+' || next == '-')) text[i] = 'e';  // Fortran's exponent
  }
  const auto [end, error] = std::from_chars(text, text + cell.size(), number.value);
  if (end != text + cell.size()) return std::nullopt;
  if (error != std::errc()) number.value = is_tiny({text, cell.size()}) ? 0 : HUGE_VAL;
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

bool may_mark_thousands(std::string_view cell) {
  take_sign(cell);
  const std::size_t comma = cell.find(',');
  return comma <= 3 && cell.size() == comma + 4 && cell.front() != '0';
}

}  // namespace kmbench::data
