#include "datasets/text/units.hpp"

#include <unicode/regex.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "datasets/text/encoding.hpp"
#include "datasets/text/lines.hpp"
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

/// The groups are what comes before the number, its fraction, and any letters after it. U+FFFD stands for a degree sign
/// or a space of another encoding.
constexpr const char16_t* figure_grammar =
    uR"(
    (?! \[\d+,?\]$ | \d+[:.]$ | \(.*\]$ | \[.*\)$ )   # the numbers of rows, and intervals
    ( (?: [A-Z]{1,3}\p{Sc} | [A-Z]{3}\s )? [^\p{L}\d\#]* )
    \d+ (?: [,.'\u2019\ufffd\s]\d{3} | ,\d{2}(?=,) )* ([.,]\d+)? (?:[eE][-+]?\d+)?
    (?: [^\p{L}\d]* | \s*[\u00b1(].* | \s\ufffd\s\d.* | ( [\s\p{L}\u00b0\ufffd] \D* (?:(?<=m)[23])? ) )
)";

struct Figure {
  std::string before;
  bool has_fraction = false;
  std::string after;
};

std::optional<Figure> figure_in(std::string_view word) {
  constexpr std::size_t longest = 64;
  if (word.size() > longest) return std::nullopt;
  UErrorCode status = U_ZERO_ERROR;
  static const std::unique_ptr<const icu::RegexPattern> pattern(
      icu::RegexPattern::compile(figure_grammar, UREGEX_COMMENTS, status));
  if (!pattern) throw std::runtime_error("ICU could not compile a pattern");
  const icu::UnicodeString text = icu::UnicodeString::fromUTF8(std::string(word));
  const std::unique_ptr<icu::RegexMatcher> match(pattern->matcher(text, status));
  if (!match || match->matches(status) == 0) return std::nullopt;
  Figure figure{.has_fraction = match->start(2, status) >= 0};
  match->group(1, status).toUTF8String(figure.before);
  match->group(3, status).toUTF8String(figure.after);
  return figure;
}

}  // namespace

bool is_unit(std::string_view word) {
  const std::string text = as_utf8(word);
  for (const std::string_view start : {"[", "(", "%", "$", "°", "µ", "μ", "€", "£", "\ufffd"}) {
    if (text.starts_with(start)) return !is_figure(word);
  }
  return !word.empty() && is_simple_unit(word.substr(0, word.find('/')));
}

bool is_rule(std::string_view word) { return word.size() >= 3 && word.find_first_not_of("-=_:+*") == word.npos; }

bool is_figure(std::string_view word) {
  const std::optional<Figure> figure = figure_in(word);
  if (!figure) return false;
  const std::string_view before = trimmed(figure->before);
  const std::string_view unit = trimmed(figure->after);
  // USD 300 and CHF 5.50 are figures, and LOT 12 is a label.
  if (!before.empty() && std::ranges::all_of(before, [](char c) { return c >= 'A' && c <= 'Z'; }))
    return figure->has_fraction || is_unit(before);
  // So are $5M, 1.5M and 12kg, and not 12A, 3rd and 2.1 Crops.
  const bool is_capital = unit.size() == 1 && unit != lower_case(unit);
  return unit.empty() || !before.empty() || (figure->has_fraction && unit == figure->after) ||
         (!is_capital && is_unit(unit));
}

bool have_one_unit(std::string_view word, std::string_view other) {
  const std::optional<Figure> first = figure_in(word);
  const std::optional<Figure> second = first ? figure_in(other) : std::nullopt;
  return first && second && !first->after.empty() && first->after == second->after;
}

}  // namespace kmbench::data
