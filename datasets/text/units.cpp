#include "datasets/text/units.hpp"

#include <string>

#include "datasets/text/encoding.hpp"
#include "datasets/text/number.hpp"

namespace kmbench::data {
namespace {

bool is_simple_unit(std::string_view word) {
  constexpr std::string_view letters = "mgshKVAWNJLC";
  constexpr std::string_view longer =
      " kg mg ug lb lbs oz cm mm um nm km ft in inch inches mi ha ml mol mmol dl ms us ns sec secs min hr days yr yrs "
      "years hz khz mhz kpa pa hpa mpa bar mbar psi mv ma kw kwh mw kj kcal db deg degc degf rad rpm mph ppm ppb pct "
      "percent usd eur gbp meters metres kilograms grams seconds minutes hours degrees float int double ";
  if (word.size() > 1 && is_digit(word.back()) && word.front() == 'm') word = word.substr(0, word.find_first_of("^23"));
  if (word.size() == 1) return letters.find(word[0]) != std::string_view::npos;
  return longer.find(' ' + lower_case(word) + ' ') != std::string_view::npos;
}

}  // namespace

bool is_unit(std::string_view word) {
  const std::string text = as_utf8(word);
  for (const std::string_view start : {"[", "(", "%", "$", "°", "µ", "μ", "€", "£", "--", "==", "__", ":-"}) {
    if (text.starts_with(start)) return !is_figure(word);
  }
  return is_simple_unit(word.substr(0, word.find('/')));
}

bool is_figure(std::string_view word) {
  std::string bare = as_utf8(word.substr(0, word.find(' ', word.find_first_of("0123456789"))));
  for (const std::string_view mark : {"€", "£", "≤", "≥"}) {
    if (const std::size_t at = bare.find(mark); at != std::string::npos) bare.erase(at, mark.size());
  }
  std::erase_if(bare, [](char c) { return std::string_view("<>=~$%,' ").find(c) != std::string_view::npos; });
  return number_in(bare).has_value();
}

}  // namespace kmbench::data
