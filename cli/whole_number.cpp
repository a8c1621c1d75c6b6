#include "cli/whole_number.hpp"

#include <algorithm>
#include <string>

namespace kmbench::bench {
namespace {

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

// It moves the point in the text, since a double would round a large seed, or a fraction away.
std::optional<long long> whole_number(std::string_view text) {
  const std::size_t e = text.find_first_of("eE");
  std::string_view exponent = e == std::string_view::npos ? "0" : text.substr(e + 1);
  if (exponent.starts_with('+')) exponent.remove_prefix(1);
  std::string digits(text.substr(0, e));
  std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (!is_digits(digits) || !is_digits(exponent) || exponent.size() > 2) return std::nullopt;

  point += std::stoul(std::string(exponent));
  if (point > 18 || digits.find_first_not_of('0', point) != std::string::npos) return std::nullopt;
  digits.resize(point, '0');
  return std::stoll('0' + digits);
}

}  // namespace kmbench::bench
