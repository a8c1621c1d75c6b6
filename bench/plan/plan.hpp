// What a run will measure: the experiments, narrowed and changed by the command line.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bench/plan/contender.hpp"
#include "bench/plan/experiment.hpp"
#include "datasets/read.hpp"

namespace kmbench::bench {

struct RunOptions {
  Strings experiments;  ///< none means all that are built in
  Profile profile = Profile::standard;
  Strings implementations;
  Strings externals;
  Strings required;
  std::string baseline;
  std::string data;
  std::string embeddings;  ///< a table that takes the place of the generated ones
  data::ReadOptions read;
  std::vector<std::size_t> n;
  std::vector<std::size_t> k;
  std::vector<std::size_t> d;
  std::vector<Element> types;
  std::optional<int> max_iter;
  std::optional<std::size_t> repetitions;
  std::optional<double> timeout;
  int threads = 1;
  Launch launch;
  std::filesystem::path out = "results/local";
  std::string label;
  Strings exports;  ///< each FORMAT=FILE
  bool paired = false;
  bool cold = false;
  bool trusted = false;         ///< every run gets the rows in the same order, and no worker is audited
  bool full_reference = false;  ///< no job is judged on a sample, whatever the reference costs
  bool resume = false;
  bool dry_run = false;
  bool verbose = false;
};

/// What a profile allows each row.
struct Allowance {
  double seconds = 0;
  std::size_t samples = 0;
  double timeout = 0;           ///< for one visit to the worker
  bool fixed = false;           ///< take all the samples, whatever they cost
  std::size_t most_runs = 200;  ///< a sample of a short job is the median of up to so many runs
  bool paired = false;          ///< one sample a visit, so that the rows' samples line up in time
};
Allowance allowance_of(const RunOptions& options, const Experiment& experiment);

struct PlannedCase {
  Case job;
  std::string left_out;  ///< why the profile does not run it; empty when it does
};

struct Plan {
  Experiment experiment;
  std::vector<PlannedCase> cases;
  std::vector<Contender> contenders;
  std::string baseline;
  Strings notices;

  /// Where cases pose both problems, a name that solves both is two contenders. A case has a row for one of them.
  [[nodiscard]] bool has_row(const Case& job, const Contender& contender) const {
    const auto solves_it = [&](const Contender& twin) {
      return twin.name == contender.name && twin.problem == job.problem;
    };
    return contender.problem == job.problem || std::ranges::none_of(contenders, solves_it);
  }

  [[nodiscard]] std::vector<Fields> all_fields() const {
    std::vector<Fields> all(cases.size());
    std::ranges::transform(cases, all.begin(), [](const PlannedCase& planned) { return fields_of(planned.job); });
    return all;
  }
};

/// Throws InputError for anything that is wrong with the options or the experiments, before any work starts.
std::vector<Plan> make_plans(const RunOptions& options);

}  // namespace kmbench::bench
