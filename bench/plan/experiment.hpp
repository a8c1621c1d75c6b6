// An experiment, as its JSON file describes it. docs/extending.md has the format.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/plan/case.hpp"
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

/// A statement about the results, and the rule that decides it.
struct Claim {
  std::string text;
  std::string impl;
  int ranks = 0;
  int gpus = 0;  ///< distinct GPUs that must have taken part
  Fields where;  ///< the cases that it is about
  Measure measure = Measure::speedup;
  std::string phase = "total";
  Strings over;  ///< a speedup is over the fastest of these; by default, the experiment's baseline
  Reduce reduce = Reduce::each;

  std::optional<double> published;
  std::optional<double> published_high;  ///< the top of a published range
  std::string published_field;           ///< takes `published` from each case's figures instead

  std::optional<double> at_least;
  std::optional<double> at_most;
  bool at_least_published = false;
};

struct Experiment {
  std::string name;
  std::string title;
  std::string paper;     ///< empty for the project's own experiments
  std::string hardware;  ///< the paper's
  Problem problem = Problem::kmeans;
  Strings implementations;
  std::string baseline;
  Strings exempt;                         ///< never skipped as over budget; by default, the baseline
  std::array<double, 3> budget{1, 1, 1};  ///< the share of each profile's budget that a row gets
  std::vector<int> ranks;
  bool ceilings = false;  ///< the tuned rows record how fast their device reads and copies the data
  std::size_t runs = 0;   ///< where a paper says how many: that many samples of one run each
  std::vector<Case> cases;

  std::vector<Claim> claims;   ///< the paper's
  std::vector<Claim> targets;  ///< the project's own
  std::vector<Claim> context;  ///< figures to set side by side, with no verdict
};

/// `name` is the file's, for messages.
Experiment parse_experiment(std::string_view text, std::string_view name);

std::vector<Experiment> built_in_experiments();

/// A built-in experiment's name, or the path of a .json file.
Experiment load_experiment(const std::string& name);

}  // namespace kmbench::bench
