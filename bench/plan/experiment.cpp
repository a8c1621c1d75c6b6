#include "bench/plan/experiment.hpp"

#include <span>

#include "bench/plan/statements_json.hpp"
#include "bench/support/json.hpp"
#include "datasets/files.hpp"
#include "kmbench/embedded.hpp"

namespace kmbench {
std::span<const EmbeddedFile> experiment_files();
}

namespace kmbench::bench {
namespace {

/// Returns false unless the key is one that no case can sweep over.
bool set_compound(Case& job, const std::string& key, const Json& value) {
  if (key == "centres") {
    job.centres = converted<std::vector<double>>(value, key);
  } else if (key == "exempt") {
    job.exempt = converted<Strings>(value, key);
  } else if (key == "dropped") {
    job.dropped = converted<Strings>(value, key);
  } else if (key == "published") {
    job.published = fields_of(value);
  } else {
    return false;
  }
  return true;
}

/// A list in place of a value sweeps over it. The first list in the entry varies slowest.
std::vector<Case> expand(const Json& entry, std::vector<Case> cases) {
  if (!entry.is_object()) throw InputError("a case must be a JSON object");
  // The call decides which other fields a case has.
  Json in_order = entry.contains("call") ? Json{{"call", entry["call"]}} : Json::object();
  in_order.update(entry);
  for (const auto& item : in_order.items()) {
    const std::string& key = item.key();
    std::vector<Case> next;
    for (Case job : cases) {
      if (set_compound(job, key, item.value())) {
        next.push_back(job);
        continue;
      }
      for (const Json& value : as_array(item.value())) {
        set_field(job, key, scalar_of(value, key));
        next.push_back(job);
        if (next.size() > max_cases) throw InputError(fmt::format("a sweep has more than {} cases", max_cases));
      }
    }
    if (next.empty()) throw InputError(fmt::format("\"{}\" sweeps over an empty list", key));
    cases = std::move(next);
  }
  return cases;
}

std::vector<Case> read_cases(const Json& json, Problem problem) {
  const std::vector<Case> defaults = expand(json.value("defaults", Json::object()), {Case{.problem = problem}});
  std::vector<Case> cases;
  for (const Json& entry : required<std::vector<Json>>(json, "cases")) {
    for (Case& job : expand(entry, defaults)) cases.push_back(std::move(job));
    if (cases.size() > max_cases) throw InputError(fmt::format("it has more than the limit of {} cases", max_cases));
  }
  if (cases.empty()) throw InputError("\"cases\" is empty");
  return cases;
}

void read_ladder(const Json& json, Experiment& experiment) {
  read_key(json, "ladder", experiment.ladder);
  if (experiment.ladder.empty()) return;
  const auto has_inertia = [](const Case& job) {
    return job.problem == Problem::kmeans && !applies_centres(job.settings.call);
  };
  if (!std::ranges::all_of(experiment.cases, has_inertia))
    throw InputError(R"("ladder" is for k-means, which has an inertia)");
  for (const std::string& field : experiment.ladder)
    index_of(field, Strings{"start", "max_iter", "fit", "tol", "empty", "passes"}, "field of a ladder");
  for (Case& job : experiment.cases) job.on_ladder = true;
}

Experiment read_experiment(const Json& json) {
  require_keys(json,
               {"schema",  "name",    "title",   "paper",  "hardware", "problem",         "implementations", "baseline",
                "exempt",  "runs",    "budget",  "ranks",  "ceilings", "defaults",        "cases",           "claims",
                "targets", "context", "figures", "tables", "stand_in", "reference_limit", "ladder"},
               "an experiment");
  if (const Json schema = json.value("schema", Json(1)); schema != 1) {
    throw InputError(fmt::format("its schema is {}, and this kmbench reads 1; update kmbench", text_of(schema)));
  }
  Experiment experiment{.name = required<std::string>(json, "name")};
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  if (experiment.name.empty() || experiment.name.starts_with('.') ||
      experiment.name.find_first_not_of(allowed) != std::string::npos) {
    throw InputError("\"name\" names the results file, so it takes only letters, digits, '-', '_' and inner dots");
  }
  read_key(json, "title", experiment.title);
  read_key(json, "paper", experiment.paper);
  read_key(json, "hardware", experiment.hardware);
  read_key(json, "problem", experiment.problem);
  experiment.implementations = required<Strings>(json, "implementations");
  experiment.baseline = required<std::string>(json, "baseline");
  add_once(experiment.implementations, experiment.baseline);
  experiment.exempt = {experiment.baseline};
  read_key(json, "exempt", experiment.exempt);
  for (const auto& [profile, share] : fields_of(json.value("budget", Json::object()))) {
    const auto* number = std::get_if<double>(&share);
    if (number == nullptr || *number <= 0) throw InputError("\"budget\" gives each profile a positive share");
    experiment.budget.at(static_cast<std::size_t>(named<Profile>(profile, "profile"))) = *number;
  }
  read_key(json, "ranks", experiment.ranks);
  if (!std::ranges::all_of(experiment.ranks, [](int ranks) { return ranks > 0; }))
    throw InputError("\"ranks\" must be 1 or more");
  read_key(json, "ceilings", experiment.ceilings);
  read_key(json, "runs", experiment.runs);
  experiment.cases = read_cases(json, experiment.problem);
  read_key(json, "stand_in", experiment.stand_in);
  const auto stands_in = [&](const Case& job) { return job.data.dataset == experiment.stand_in; };
  if (json.contains("stand_in") && std::ranges::none_of(experiment.cases, stands_in))
    throw InputError(fmt::format(R"("stand_in" is "{}", which is no case's data set)", experiment.stand_in));
  for (Case& job : experiment.cases) {
    read_key(json, "reference_limit", job.reference_limit);
    if (job.reference_limit < 0) throw InputError("\"reference_limit\" must not be negative");
    for (const Strings* names : {&job.exempt, &job.dropped}) {
      for (const std::string& name : *names)
        index_of(name, experiment.implementations, "implementation in this experiment");
    }
  }
  read_ladder(json, experiment);
  read_statements(json, experiment);
  return experiment;
}

}  // namespace

std::vector<Experiment> built_in_experiments() {
  std::vector<Experiment> all;
  for (const EmbeddedFile& file : experiment_files()) all.push_back(read_json(file.bytes, file.name, read_experiment));
  return all;
}

Experiment load_experiment(const std::string& name) {
  if (name.ends_with(".json") || name.find('/') != std::string::npos) {
    return read_json(data::read_file(name).bytes, name, [](const Json& json) {
      Experiment experiment = read_experiment(json);
      const auto has_profile = [](const Json& entry) { return entry.contains("profile"); };
      // A user's file that says nothing of profiles means all its cases, in any of them.
      if (!has_profile(json.value("defaults", Json())) &&
          std::none_of(json["cases"].begin(), json["cases"].end(), has_profile)) {
        for (Case& job : experiment.cases) job.profile = Profile::quick;
      }
      return experiment;
    });
  }
  std::vector<Experiment> all = built_in_experiments();
  Strings names;
  for (const Experiment& experiment : all) names.push_back(experiment.name);
  return std::move(all[index_of(name, names, "experiment")]);
}

}  // namespace kmbench::bench
