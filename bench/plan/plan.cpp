#include "bench/plan/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "bench/plan/own_data.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

/// Without its rank count.
std::string baseline_name(const RunOptions& options) { return options.baseline.substr(0, options.baseline.find('@')); }

std::vector<Contender> choose_contenders(const Experiment& experiment, const RunOptions& options) {
  const std::vector<Contender> known = known_contenders(
      options.externals,
      {options.launch.ranks.empty() ? experiment.ranks : options.launch.ranks, options.launch.launcher});
  Strings names = options.implementations.empty() ? experiment.implementations : options.implementations;
  if (!options.baseline.empty()) add_once(names, baseline_name(options));
  for (const Contender& contender : known) {
    if (contender.external) add_once(names, contender.name);
  }
  require_known(names, known);
  if (contains(names, "reference")) {
    throw InputError("\"reference\" judges the others and is never timed; `kmbench check --impl reference` tests it");
  }
  std::vector<Contender> chosen;
  for (const std::string& name : names) {
    const auto is_it = [&](const Contender& c) {
      return c.name == name && std::ranges::count(experiment.cases, c.problem, &Case::problem) > 0;
    };
    if (std::ranges::none_of(chosen, is_it)) std::ranges::copy_if(known, std::back_inserter(chosen), is_it);
  }
  return chosen;
}

/// The cases that have the value; or, if none does, all the cases changed to have it.
std::vector<Case> with_value(std::vector<Case> cases, const std::string& field, const Scalar& value,
                             const std::string& baseline) {
  const Fields wanted{{field, value}};
  const auto lacks_it = [&](const Case& job) { return !matches(fields_of(job), wanted); };
  if (!std::ranges::all_of(cases, lacks_it)) {
    std::erase_if(cases, lacks_it);
    return cases;
  }
  for (Case& job : cases) {
    set_field(job, field, value);
    make_users_own(job, baseline);
    if (field == "k" || field == "d") job.centres.clear();
  }
  return cases;
}

/// For each case field that the command line can set, the values that it asks for.
std::vector<std::pair<std::string, std::vector<Scalar>>> axes_of(const RunOptions& options) {
  const auto numbers = [](const std::vector<std::size_t>& sizes) {
    std::vector<Scalar> values(sizes.size());
    std::ranges::transform(sizes, values.begin(), [](std::size_t size) { return static_cast<double>(size); });
    return values;
  };
  std::vector<Scalar> types(options.types.size());
  std::ranges::transform(options.types, types.begin(), word_for<Element>);
  return {{"n", numbers(options.n)}, {"k", numbers(options.k)}, {"d", numbers(options.d)}, {"type", types}};
}

/// One or more cases for every combination of the sizes and types that were asked for.
std::vector<Case> grid_of(const Experiment& experiment, const RunOptions& options) {
  std::vector<std::vector<Case>> cells{experiment.cases};
  int axes = 0;
  for (const auto& [field, values] : axes_of(options)) {
    const auto has_k = [](const Case& job) { return job.k > 0 || descriptor_of(job.problem).has_rounds; };
    if (values.empty() || (field == "k" && std::ranges::none_of(experiment.cases, has_k))) continue;
    ++axes;
    std::size_t count = 0;
    std::vector<std::vector<Case>> finer;
    for (const std::vector<Case>& cell : cells) {
      for (const Scalar& value : values) {
        count += finer.emplace_back(with_value(cell, field, value, experiment.baseline)).size();
        if (count > max_cases)
          throw InputError(fmt::format("--n, --k, --d and --type make a grid of more than {} cases", max_cases));
      }
    }
    cells = std::move(finer);
  }
  std::vector<Case> cases;
  for (std::vector<Case>& cell : cells) {
    // No profile leaves a hole in a grid.
    if (axes > 1) std::ranges::min_element(cell, {}, &Case::profile)->profile = Profile::quick;
    cases.insert(cases.end(), cell.begin(), cell.end());
  }
  return cases;
}

/// The grid, less the cases whose own k is too large for the --n that was asked for, unless that is all of them.
std::vector<Case> feasible_grid(Plan& plan, const RunOptions& options) {
  std::vector<Case> grid = grid_of(plan.experiment, options);
  const auto too_few_rows = [](const Case& job) { return job.data.n > 0 && job.k > job.data.n; };
  if (options.n.empty() || !options.k.empty() || std::ranges::all_of(grid, too_few_rows)) return grid;
  if (std::erase_if(grid, too_few_rows) > 0) add_once(plan.notices, "the cases whose k is more than --n are left out");
  return grid;
}

bool is_named(const std::string& name, const RunOptions& options) {
  return contains(options.implementations, name) || contains(options.required, name) || baseline_name(options) == name;
}

void choose_cases(Plan& plan, const RunOptions& options) {
  const auto resolve_case = [&](Case& job) {
    // A large download waits until the user names an experiment whose profile needs it.
    const bool wanted = !options.experiments.empty() && (job.profile <= options.profile || !options.n.empty());
    const bool may_download = !options.dry_run && (wanted || !data::is_large_download(job.data));
    if (const std::string notice = resolve(job, may_download); !notice.empty()) add_once(plan.notices, notice);
  };
  for (Case& job : plan.experiment.cases) {
    job.cold = job.cold || options.cold;
    std::erase_if(job.dropped, [&](const std::string& name) { return is_named(name, options); });
    resolve_case(job);
  }

  std::map<Fields, std::size_t> places;
  for (Case& job : feasible_grid(plan, options)) {
    const std::size_t asked = job.data.d;
    const Element asked_type = job.data.type;
    resolve_case(job);
    if (job.data.d != asked)
      throw InputError(fmt::format("\"{}\" has d = {}, so --d {} does not apply", job.data.dataset, job.data.d, asked));
    if (job.data.type != asked_type) {
      throw InputError(fmt::format("\"{}\" is {}, so --type {} does not apply", job.data.dataset,
                                   name_of(job.data.type), name_of(asked_type)));
    }
    if (options.max_iter && job.options.max_iter != *options.max_iter && !applies_centres(job.settings.call)) {
      job.options.max_iter = *options.max_iter;
      job.published.clear();
    }
    if (options.full_reference) job.reference_limit = HUGE_VAL;
    // A size that was asked for by name runs in any profile, and whole.
    if (!options.n.empty()) {
      job.profile = Profile::quick;
      job.dropped.clear();
    }
    const auto [twin, is_new] = places.try_emplace(fields_of(job), plan.cases.size());
    if (is_new) {
      plan.cases.push_back({std::move(job), {}});
    } else {
      Profile& profile = plan.cases[twin->second].job.profile;
      profile = std::min(profile, job.profile);
    }
  }
  for (PlannedCase& planned : plan.cases) {
    planned.left_out = planned.job.data.missing;
    if (planned.job.on_ladder && planned.job.data.table && planned.job.k == planned.job.data.n)
      planned.left_out = "the table has too few rows for its k";
    if (planned.job.profile <= options.profile) continue;
    planned.left_out = fmt::format("left out of the {} profile; --profile {} runs it", word_for(options.profile),
                                   word_for(planned.job.profile));
  }
}

/// A name without a rank count means the fewest ranks.
void choose_baseline(Plan& plan, const std::string& asked) {
  plan.baseline = plan.experiment.baseline;
  for (const std::string& name : {plan.experiment.baseline, asked}) {
    const auto found =
        std::ranges::find_if(plan.contenders, [&](const Contender& c) { return c.name == name || c.label() == name; });
    if (found == plan.contenders.end()) continue;
    plan.baseline = found->label();
    if (name == asked) add_once(plan.experiment.exempt, found->name);
  }
}

}  // namespace

Allowance allowance_of(const RunOptions& options, const Experiment& experiment) {
  constexpr std::array<Allowance, 3> by_profile{{{0.3, 6, 60}, {3, 12, 180}, {20, 20, 600}}};
  Allowance allowance = by_profile.at(static_cast<std::size_t>(options.profile));
  if (experiment.runs > 0 && options.profile != Profile::quick) {
    allowance = {allowance.seconds, experiment.runs, allowance.timeout, true, 1};
  }
  allowance.seconds *= experiment.budget.at(static_cast<std::size_t>(options.profile));
  allowance.paired = options.paired;
  allowance.fixed = allowance.fixed || options.repetitions || options.paired;
  allowance.samples = options.repetitions.value_or(allowance.samples);
  allowance.timeout = options.timeout.value_or(allowance.timeout);
  return allowance;
}

std::vector<Plan> make_plans(const RunOptions& options) {
  require_known(options.required, known_contenders(options.externals));
  std::vector<Experiment> experiments =
      options.experiments.empty() && options.data.empty() ? built_in_experiments() : std::vector<Experiment>();
  for (const std::string& name : options.experiments) experiments.push_back(load_experiment(name));
  if (!options.data.empty()) experiments = on_own_data(std::move(experiments), options);
  if (!options.embeddings.empty()) use_own_embeddings(experiments, options);

  std::vector<Plan> plans;
  Strings names;
  Strings taking_part;
  for (Experiment& experiment : experiments) {
    if (contains(names, experiment.name)) {
      throw InputError(
          fmt::format("two experiments are named \"{}\", and would share a results file", experiment.name));
    }
    names.push_back(experiment.name);
    Plan plan{.experiment = std::move(experiment)};
    try {
      plan.contenders = choose_contenders(plan.experiment, options);
      if (plan.contenders.empty()) continue;
      choose_cases(plan, options);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", plan.experiment.name, error.what()));
    }
    choose_baseline(plan, options.baseline);
    if (options.trusted) plan.notices.emplace_back("with --trusted, a worker that keeps its answer is not caught");
    for (const Contender& contender : plan.contenders) taking_part.push_back(contender.name);
    plans.push_back(std::move(plan));
  }
  if (plans.empty()) throw InputError("none of these implementations solves the problem of these experiments");
  for (const std::string& name : options.required) {
    if (!contains(taking_part, name)) {
      throw InputError(fmt::format("--require names \"{}\", which this run does not include; add it to --impl", name));
    }
  }
  return plans;
}

}  // namespace kmbench::bench
