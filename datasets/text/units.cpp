#include "datasets/text/units.hpp"

#include <unicode/regex.h>

#include <memory>
#include <stdexcept>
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

/// Its groups are the fraction, and any unit that touches the number.
const icu::RegexPattern& figure_pattern() {
  static const std::unique_ptr<const icu::RegexPattern> pattern = [] {
    UErrorCode status = U_ZERO_ERROR;
    return std::unique_ptr<const icu::RegexPattern>(
        icu::RegexPattern::compile(uR"(
        (?! \[\d+,?\]$ | \d+[:.]$ )                                          # R and lists number their rows so
        (?: [A-Z]{1,3}\p{Sc} | [A-Z]{3}\s(?=.*[.,]\d) )? [^\p{L}\d\#]*       # a currency, signs and brackets
        \d+ (?: [,.'\u2019\s]\d{3} | ,\d{2}(?=,) )* ([.,]\d+)? (?:[eE][-+]?\d+)?
        (?: [^\p{L}\d]* | \s*[\u00b1(].* | \s+[^\s\d]+(?:(?<=m)[23])? | ([\p{L}\u00b0][^\s\d]*(?:(?<=m)[23])?) )
        )",
                                   UREGEX_COMMENTS, status));
  }();
  if (!pattern) throw std::runtime_error("ICU could not compile a pattern");
  return *pattern;
}

}  // namespace

bool is_unit(std::string_view word) {
  for (const std::string_view start : {"[", "(", "%", "$", "°", "µ", "μ", "€", "£"}) {
    if (word.starts_with(start)) return !is_figure(word);
  }
  return !word.empty() && is_simple_unit(word.substr(0, word.find('/')));
}

bool is_rule(std::string_view word) { return word.size() >= 3 && word.find_first_not_of("-=_:+*") == word.npos; }

bool is_figure(std::string_view word) {
  constexpr std::size_t longest = 64;
  if (word.size() > longest) return false;
  const icu::UnicodeString text = icu::UnicodeString::fromUTF8(std::string(word));
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<icu::RegexMatcher> match(figure_pattern().matcher(text, status));
  if (!match || match->matches(status) == 0) return false;
  std::string unit;
  match->group(2, status).toUTF8String(unit);
  // 12kg and 1.5M are figures, and 3rd and 12A are labels.
  const bool is_capital = unit.size() == 1 && unit != lower_case(unit);
  return unit.empty() || match->start(1, status) >= 0 || (!is_capital && is_unit(unit));
}

}  // namespace kmbench::data
