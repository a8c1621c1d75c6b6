// What an experiment says about its results: claims, the figures that explain them, and a paper's tables.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/support/fields.hpp"
#include "bench/support/names.hpp"
#include "bench/support/text.hpp"

namespace kmbench::bench {

enum class Measure : std::uint8_t { speedup, speedup_per_round, seconds, seconds_per_round };
template <>
inline constexpr Words<4> words<Measure>{"speedup", "speedup_per_round", "seconds", "seconds_per_round"};

constexpr bool is_speedup(Measure measure) { return measure <= Measure::speedup_per_round; }
constexpr bool is_per_round(Measure m) { return m == Measure::speedup_per_round || m == Measure::seconds_per_round; }

/// How several cases become one figure. `growth` is the last case's value over the first's, and `worst` the greatest
/// over the first's. `steepest` orders the cases by their work, and is the greatest rise in the value per unit of work
/// from one to the next.
enum class Reduce : std::uint8_t { each, min, max, growth, worst, steepest };
template <>
inline constexpr Words<6> words<Reduce>{"each", "min", "max", "growth", "worst", "steepest"};

constexpr bool is_ratio(Measure measure, Reduce reduce) { return is_speedup(measure) || reduce >= Reduce::growth; }

/// A statement about the results, and the rule that decides it.
struct Claim {
  std::string text;
  std::string impl;
  int ranks = 0;
  int gpus = 0;  ///< distinct GPUs that must have taken part
  Fields where;  ///< the cases that it is about
  Measure measure = Measure::speedup;
  std::string phase = "total";
  Strings over;            ///< a speedup is over the fastest of these; by default, the experiment's baseline
  std::string over_phase;  ///< theirs, if it is not `phase`
  bool mean = false;       ///< of the samples, in place of the median
  Strings per;             ///< divides by these fields, details or published figures
  Reduce reduce = Reduce::each;

  std::optional<double> published;
  std::optional<double> published_high;  ///< the top of a published range
  std::string published_field;           ///< takes `published` from each case's figures instead

  std::optional<double> at_least;
  std::optional<double> at_most;
  bool at_least_published = false;

  /// For a verdict, sentences that name figures in braces. The first whose figures were all measured is used.
  std::map<std::string, Strings> why;
};

/// Calls `on_name` for each {name} in the text, and puts what it returns in that place.
std::string fill_in(std::string_view text, const std::function<std::string(const std::string&)>& on_name);

/// It shows one of: a case's field, a case's published figure, fixed values, or a measurement.
struct TableColumn {
  std::string title;
  std::string field;
  std::string published;
  Strings published_per;       ///< other published figures, which divide that one
  std::vector<Scalar> values;  ///< one for each row, or one for all
  std::optional<Claim> measured;
};

enum class TimeUnit : std::uint8_t { s, ms, us };
template <>
inline constexpr Words<3> words<TimeUnit>{"s", "ms", "us"};

/// A table as a paper has it, with a row for each case.
struct TableLayout {
  std::string title;
  std::string note;
  Fields where;
  TimeUnit unit = TimeUnit::s;
  std::vector<TableColumn> columns;
};

}  // namespace kmbench::bench
