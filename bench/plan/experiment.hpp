// An experiment, as its JSON file describes it. docs/experiments.md has the format.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "bench/plan/case.hpp"
#include "bench/plan/statements.hpp"
#include "bench/support/text.hpp"

namespace kmbench::bench {

inline constexpr std::size_t max_cases = 10'000;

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
  std::string stand_in;   ///< the data set whose cases `--data` takes over, each keeping its size and its targets
  Strings ladder;         ///< the case fields that say how much effort to spend, if quality is set against time
  std::vector<Case> cases;

  std::vector<Claim> claims;   ///< the paper's
  std::vector<Claim> targets;  ///< the project's own
  std::vector<Claim> context;  ///< figures to set side by side, with no verdict
  std::vector<Claim> figures;  ///< what a claim's `why` may quote; each one's text is its name
  std::vector<TableLayout> tables;
};

std::vector<Experiment> built_in_experiments();

/// A built-in experiment's name, or the path of a .json file.
Experiment load_experiment(const std::string& name);

}  // namespace kmbench::bench
