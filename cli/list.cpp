#include "bench/run/worker.hpp"
#include "bench/support/json.hpp"
#include "bench/worker/serve.hpp"
#include "cli/commands.hpp"

namespace kmbench::bench {
namespace {

struct Entry {
  Contender contender;
  Reply description;
};

std::vector<Entry> describe_all() {
  const Janitor janitor;
  std::vector<Entry> entries;
  for (const Contender& contender : known_contenders({})) {
    const Request request{.op = Op::describe, .problem = contender.problem};
    const bool here = find_implementation(contender.problem, contender.name) != nullptr;
    entries.push_back(
        {contender, here ? answer(contender.name, request) : Worker(contender, janitor, 1, 120).ask(request)});
  }
  return entries;
}

std::string json_text(const std::vector<Experiment>& experiments, const std::vector<Entry>& entries) {
  Json json{{"experiments", Json::array()}, {"implementations", Json::array()}};
  for (const Experiment& experiment : experiments) {
    json["experiments"].push_back({{"name", experiment.name},
                                   {"problem", word_for(experiment.problem)},
                                   {"title", experiment.title},
                                   {"implementations", experiment.implementations}});
  }
  for (const auto& [contender, description] : entries) {
    json["implementations"].push_back({{"name", contender.name},
                                       {"problem", word_for(contender.problem)},
                                       {"available", description.status == Status::ok},
                                       {"reason", json_or_null(description.reason)},
                                       {"source", json_or_null(description.source)},
                                       {"summary", json_or_null(description.summary)},
                                       {"device", json_or_null(description.device)},
                                       {"strategies", description.strategies}});
  }
  return text_of(json, 2) + '\n';
}

std::string plain_text(const std::vector<Experiment>& experiments, const std::vector<Entry>& entries) {
  std::vector<Strings> lines;
  lines.reserve(experiments.size());
  for (const Experiment& e : experiments)
    lines.push_back({e.name, word_for(e.problem), std::to_string(e.cases.size()), e.title});
  std::string text = table_text({"experiment", "problem", "cases", ""}, "llrl", lines);
  lines.clear();
  for (const auto& [contender, reply] : entries) {
    const bool ok = reply.status == Status::ok;
    lines.push_back({contender.name, word_for(contender.problem), ok ? "yes" : "no", reply.source,
                     ok ? reply.summary : reply.reason});
  }
  text += '\n' + table_text({"implementation", "problem", "runs here", "design", ""}, "lllll", lines);
  lines.clear();
  for (const auto& [contender, reply] : entries) {
    if (!reply.strategies.empty()) lines.push_back({contender.name, joined(reply.strategies, ", ")});
  }
  return text + '\n' + table_text({"implementation", "strategies"}, "ll", lines);
}

}  // namespace

int list_command(bool json) {
  fmt::print("{}", (json ? json_text : plain_text)(built_in_experiments(), describe_all()));
  return exit_status::fine;
}

}  // namespace kmbench::bench
