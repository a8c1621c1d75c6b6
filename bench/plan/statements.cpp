#include "bench/plan/statements_json.hpp"

namespace kmbench::bench {
namespace {

/// The keys that say what is measured, and `others`.
Strings with_measurement_keys(Strings others) {
  others.insert(others.end(), {"impl", "ranks", "gpus", "measure", "phase", "over", "over_phase", "mean", "per"});
  return others;
}

Fields read_filter(const Json& json, const Experiment& experiment) {
  Fields where = fields_of(json.value("case", Json::object()));
  Case trial{.problem = experiment.problem};
  for (const auto& [name, value] : where) set_field(trial, name, value);
  return where;
}

Claim read_measurement(const Json& json, std::string text, const Experiment& experiment) {
  Claim claim{.text = std::move(text), .impl = required<std::string>(json, "impl")};
  claim.where = read_filter(json, experiment);
  read_key(json, "ranks", claim.ranks);
  read_key(json, "gpus", claim.gpus);
  read_key(json, "measure", claim.measure);
  read_key(json, "phase", claim.phase);
  read_key(json, "over", claim.over);
  read_key(json, "over_phase", claim.over_phase);
  read_key(json, "mean", claim.mean);
  read_key(json, "per", claim.per);
  if (is_speedup(claim.measure) && claim.over.empty()) claim.over = {experiment.baseline};
  index_of(claim.impl, experiment.implementations, "implementation in this experiment");
  for (const std::string& name : claim.over) {
    if (name != "memcpy") index_of(name, experiment.implementations, "implementation in this experiment");
  }
  return claim;
}

void read_why(const Json& json, const Experiment& experiment, Claim& claim) {
  require_keys(json, {"reproduced", "not reproduced", "met", "missed", "not measured"}, "\"why\"");
  Strings names;
  for (const Claim& figure : experiment.figures) names.push_back(figure.text);
  for (const auto& item : json.items()) {
    claim.why[item.key()] = converted<Strings>(as_array(item.value()), "why");
    for (const std::string& sentence : claim.why[item.key()])
      fill_in(sentence, [&](const std::string& name) { return names.at(index_of(name, names, "figure")); });
  }
}

Claim read_claim(const Json& json, const Experiment& experiment, bool judged) {
  require_keys(json, with_measurement_keys({"text", "case", "reduce", "published", "published_high", "rule", "why"}),
               "a claim");
  Claim claim = read_measurement(json, required<std::string>(json, "text"), experiment);
  read_key(json, "reduce", claim.reduce);
  if (json.value("published", Json()).is_string()) {
    read_key(json, "published", claim.published_field);
  } else {
    read_key(json, "published", claim.published);
  }
  read_key(json, "published_high", claim.published_high);
  if (!judged) return claim;

  read_why(json.value("why", Json::object()), experiment, claim);
  const auto rule = required<Json>(json, "rule");
  require_keys(rule, {"at_least", "at_most"}, "a rule");
  claim.at_least_published = rule.value("at_least", Json()) == "published";
  if (!claim.at_least_published) read_key(rule, "at_least", claim.at_least);
  read_key(rule, "at_most", claim.at_most);
  const bool has_figure = claim.published || (!claim.published_field.empty() && claim.reduce == Reduce::each);
  if (claim.at_least_published ? !has_figure : !claim.at_least && !claim.at_most) {
    throw InputError(fmt::format("the rule of \"{}\" has nothing to compare with", claim.text));
  }
  return claim;
}

TableColumn read_column(const Json& json, const Experiment& experiment) {
  require_keys(json, with_measurement_keys({"title", "field", "published", "values"}), "a column");
  TableColumn column{.title = required<std::string>(json, "title")};
  constexpr std::array sources{"field", "published", "values", "impl"};
  if (std::ranges::count_if(sources, [&](const char* key) { return json.contains(key); }) != 1) {
    throw InputError(
        fmt::format(R"(the column "{}" needs one of "field", "published", "values" and "impl")", column.title));
  }
  read_key(json, "field", column.field);
  read_key(json, "published", column.published);
  Strings fields;
  Strings figures;
  for (const Case& job : experiment.cases) {
    for (const auto& field : fields_of(job)) add_once(fields, field.first);
    for (const auto& figure : job.published) add_once(figures, figure.first);
  }
  if (json.contains("field")) index_of(column.field, fields, "case field");
  if (json.contains("published")) {
    index_of(column.published, figures, "published figure");
    read_key(json, "per", column.published_per);
    for (const std::string& name : column.published_per) index_of(name, figures, "published figure");
  }
  for (const Json& value : as_array(json.value("values", Json::array())))
    column.values.push_back(scalar_of(value, "values"));
  if (json.contains("impl")) column.measured = read_measurement(json, column.title, experiment);
  return column;
}

TableLayout read_layout(const Json& json, const Experiment& experiment) {
  require_keys(json, {"title", "note", "case", "unit", "columns"}, "a table");
  TableLayout table{.title = required<std::string>(json, "title"), .where = read_filter(json, experiment)};
  read_key(json, "note", table.note);
  read_key(json, "unit", table.unit);
  for (const Json& column : required<std::vector<Json>>(json, "columns"))
    table.columns.push_back(read_column(column, experiment));
  if (table.columns.empty()) throw InputError(fmt::format("the table \"{}\" has no columns", table.title));
  return table;
}

}  // namespace

std::string fill_in(std::string_view text, const std::function<std::string(const std::string&)>& on_name) {
  std::string filled;
  for (std::size_t open = 0; (open = text.find('{')) != std::string_view::npos;) {
    const std::size_t close = text.find('}', open);
    if (close == std::string_view::npos) break;
    filled.append(text.substr(0, open)).append(on_name(std::string(text.substr(open + 1, close - open - 1))));
    text.remove_prefix(close + 1);
  }
  return filled.append(text);
}

void read_statements(const Json& json, Experiment& experiment) {
  const Json figures = json.value("figures", Json::object());
  for (const auto& item : figures.items()) {
    require_keys(item.value(), with_measurement_keys({"case", "reduce"}), "a figure");
    Claim& figure = experiment.figures.emplace_back(read_measurement(item.value(), item.key(), experiment));
    read_key(item.value(), "reduce", figure.reduce);
  }
  for (const auto& [key, list] :
       {std::pair{"claims", &experiment.claims}, {"targets", &experiment.targets}, {"context", &experiment.context}}) {
    for (const Json& claim : json.value(key, Json::array())) {
      list->push_back(read_claim(claim, experiment, list != &experiment.context));
    }
  }
  for (const Json& table : json.value("tables", Json::array()))
    experiment.tables.push_back(read_layout(table, experiment));
}

}  // namespace kmbench::bench
