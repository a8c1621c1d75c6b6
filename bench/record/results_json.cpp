#include "bench/record/results_json.hpp"

#include "bench/support/json.hpp"

namespace kmbench::bench {
namespace {

constexpr int schema = 1;

Json seconds_json(const Row& row) {
  Json json = Json::object();
  for (const auto& [phase, samples] : row.seconds) {
    const Estimate time = row.time(phase);
    json[phase] = {{"median", time.value},
                   {"low", json_of(time.low)},
                   {"high", json_of(time.high)},
                   {"mean", mean(samples)},
                   {"samples", samples}};
  }
  return json;
}

Json speedup_json(const Row& row, const Results& results) {
  Json json;
  for (const std::string phase : {"total", "solve"}) {
    const std::optional<Estimate> speedup = results.speedup(row, phase);
    if (!speedup) return {};
    json["baseline"] = results.baseline;
    json[phase] = speedup->value;
    json[phase + "_low"] = json_of(speedup->low);
    json[phase + "_high"] = json_of(speedup->high);
  }
  return json;
}

Json row_json(const Row& row, const Results& results) {
  const Judgement judgement = row.judgement.value_or(Judgement());
  Json json{{"case", json_of(row.job)},
            {"impl", row.impl},
            {"status", word_for(row.status)},
            {"reason", json_or_null(row.reason)},
            {"verdict", row.judgement ? Json(word_for(judgement.verdict)) : Json()},
            {"iterations", row.iterations ? Json(*row.iterations) : Json()},
            {"seconds", seconds_json(row)},
            {"speedup", speedup_json(row, results)}};
  if (row.ranks > 0) json["ranks"] = row.ranks;
  if (row.left_out) json["left_out"] = true;
  if (row.status == Status::ok) json["runs_per_sample"] = row.runs_per_sample;
  if (row.has("total") && row.iterations) {
    json["seconds_per_round"] = {{"total", row.time_per_round("total").value},
                                 {"solve", row.time_per_round("solve").value}};
  }
  for (const auto& [name, samples] : row.counters)
    json["counters"][name] = {{"median", median(samples)}, {"samples", samples}};
  if (judgement.inertia) json["inertia"] = *judgement.inertia;
  if (!row.inertias.empty()) json["inertias"] = row.inertias;
  if (judgement.inertia_ratio) json["inertia_ratio"] = *judgement.inertia_ratio;
  if (judgement.held_out) json["held_out"] = {{"rows", judgement.held_out->rows}, {"loss", judgement.held_out->loss}};
  if (judgement.balance) {
    json["imbalance"] = judgement.balance->imbalance;
    json["largest_over_mean"] = judgement.balance->largest_over_mean;
  }
  if (judgement.labels_differ) json["labels_differ"] = *judgement.labels_differ;
  if (judgement.sampled > 0) json["judged_on_sample"] = judgement.sampled;
  if (row.hardware) json["hardware"] = word_for(*row.hardware);
  if (!row.device.empty()) json["device"] = row.device;
  if (!row.command_hash.empty()) json["command_hash"] = row.command_hash;
  if (row.self_timed) json["self_timed"] = true;
  if (row.gpu) {
    json["gpu"] = {{"sm_mhz", row.gpu->sm_mhz},
                   {"memory_mhz", row.gpu->memory_mhz},
                   {"throttling", row.gpu->throttling},
                   {"other_processes", row.gpu->other_processes}};
  }
  if (!row.disturbed.empty()) json["disturbed"] = row.disturbed;
  if (!row.details.empty()) json["details"] = json_of(row.details);
  if (!row.published.empty()) json["published"] = json_of(row.published);
  return json;
}

Json finding_json(const Finding& finding) {
  const Estimate measured = finding.measured.value_or(Estimate());
  return {{"text", finding.text},
          {"impl", finding.impl},
          {"case", json_of(finding.job)},
          {"measure", word_for(finding.measure)},
          {"reduce", word_for(finding.reduce)},
          {"phase", finding.phase},
          {"over", json_or_null(finding.over)},
          {"published", json_of(finding.published)},
          {"published_high", json_of(finding.published_high)},
          {"measured", finding.measured ? Json(measured.value) : Json()},
          {"low", json_of(measured.low)},
          {"high", json_of(measured.high)},
          {"rule", json_or_null(finding.rule)},
          {"verdict", json_or_null(finding.verdict)},
          {"reason", json_or_null(finding.reason)},
          {"why", json_or_null(finding.why())}};
}

Json table_json(const PaperTable& table) {
  Json rows = Json::array();
  std::vector<Strings> text;
  for (const std::vector<TableCell>& row : table.rows) {
    Json& values = rows.emplace_back(Json::array());
    for (const TableCell& cell : row) values.push_back(cell.value ? scalar_json(*cell.value) : Json());
    std::ranges::transform(row, std::back_inserter(text.emplace_back()), &TableCell::text);
  }
  return {{"title", table.title}, {"columns", table.columns}, {"rows", rows}, {"text", text}, {"note", table.note}};
}

/// One item to a line, so that the file is short and its changes can be read.
template <class Items, class Write>
std::string list_text(std::string_view key, const Items& items, const Write& write) {
  std::string text = fmt::format(",\n \"{}\": [", key);
  for (const auto& item : items) text += (&item == &*items.begin() ? "\n  " : ",\n  ") + text_of(write(item));
  return text + (std::ranges::empty(items) ? "]" : "\n ]");
}

Timings read_samples(const Json& json) {
  Timings all;
  for (const auto& one : json.items()) {
    std::vector<double> samples;
    read_key(one.value(), "samples", samples);
    if (!samples.empty()) all[one.key()] = samples;
  }
  return all;
}

Row read_row(const Json& json) {
  Row row{.job = fields_of(required<Json>(json, "case")),
          .impl = required<std::string>(json, "impl"),
          .status = required<Status>(json, "status")};
  read_key(json, "reason", row.reason);
  read_key(json, "ranks", row.ranks);
  read_key(json, "left_out", row.left_out);
  if (!json.value("verdict", Json()).is_null()) {
    Judgement& judgement = row.judgement.emplace();
    judgement.verdict = required<Verdict>(json, "verdict");
    read_key(json, "inertia", judgement.inertia);
    read_key(json, "inertia_ratio", judgement.inertia_ratio);
    read_key(json, "labels_differ", judgement.labels_differ);
    read_key(json, "judged_on_sample", judgement.sampled);
    if (json.contains("held_out"))
      judgement.held_out = {required<std::size_t>(json["held_out"], "rows"),
                            required<double>(json["held_out"], "loss")};
    if (json.contains("imbalance"))
      judgement.balance = {required<double>(json, "imbalance"), required<double>(json, "largest_over_mean")};
  }
  read_key(json, "inertias", row.inertias);
  read_key(json, "iterations", row.iterations);
  row.seconds = read_samples(json.value("seconds", Json::object()));
  row.counters = read_samples(json.value("counters", Json::object()));
  if (row.status == Status::ok && !(row.has("total") && row.time("total").value > 0)) {
    throw InputError(fmt::format("a row of {} is ok but has no samples of its total time", row.impl));
  }
  read_key(json, "runs_per_sample", row.runs_per_sample);
  read_key(json, "hardware", row.hardware);
  read_key(json, "device", row.device);
  read_key(json, "command_hash", row.command_hash);
  read_key(json, "self_timed", row.self_timed);
  if (json.contains("gpu")) {
    GpuState& gpu = row.gpu.emplace();
    read_key(json["gpu"], "sm_mhz", gpu.sm_mhz);
    read_key(json["gpu"], "memory_mhz", gpu.memory_mhz);
    read_key(json["gpu"], "throttling", gpu.throttling);
    read_key(json["gpu"], "other_processes", gpu.other_processes);
  }
  read_key(json, "disturbed", row.disturbed);
  row.details = fields_of(json.value("details", Json::object()));
  row.published = fields_of(json.value("published", Json::object()));
  return row;
}

Results read_measured(const Json& json) {
  if (const int found = required<int>(json, "schema"); found != schema) {
    throw InputError(fmt::format("its schema is {}, and this kmbench reads {}; update kmbench", found, schema));
  }
  Results results{.experiment = required<std::string>(json, "experiment")};
  read_key(json, "title", results.title);
  read_key(json, "paper", results.paper);
  read_key(json, "paper_hardware", results.paper_hardware);
  read_key(json, "problem", results.problem);
  read_key(json, "profile", results.profile);
  read_key(json, "baseline", results.baseline);
  read_key(json, "label", results.label);
  read_key(json, "date", results.date);
  read_key(json, "complete", results.complete);
  read_key(json, "notices", results.notices);
  const auto machine = required<Json>(json, "machine");
  read_key(machine, "cpu", results.machine.cpu);
  read_key(machine, "threads", results.machine.threads);
  read_key(machine, "gpu", results.machine.gpu);
  read_key(machine, "driver", results.machine.driver);
  read_key(machine, "simd", results.machine.simd);
  read_key(machine, "system", results.machine.system);
  const auto build = required<Json>(json, "build");
  read_key(build, "commit", results.build.commit);
  read_key(build, "compiler", results.build.compiler);
  read_key(build, "flags", results.build.flags);
  read_key(build, "fingerprint", results.build.fingerprint);
  for (const Json& row : required<std::vector<Json>>(json, "rows")) results.rows.put(read_row(row));
  return results;
}

}  // namespace

std::string results_text(const Results& results) {
  const Machine& machine = results.machine;
  const Build& build = results.build;
  const Json head{{"schema", schema},
                  {"experiment", results.experiment},
                  {"title", results.title},
                  {"paper", json_or_null(results.paper)},
                  {"paper_hardware", json_or_null(results.paper_hardware)},
                  {"problem", word_for(results.problem)},
                  {"profile", word_for(results.profile)},
                  {"baseline", results.baseline},
                  {"label", json_or_null(results.label)},
                  {"ladder", results.ladder},
                  {"date", results.date},
                  {"complete", results.complete},
                  {"machine",
                   {{"cpu", machine.cpu},
                    {"threads", machine.threads},
                    {"gpu", machine.gpu},
                    {"driver", machine.driver},
                    {"simd", machine.simd},
                    {"system", machine.system}}},
                  {"build",
                   {{"commit", build.commit},
                    {"compiler", build.compiler},
                    {"flags", build.flags},
                    {"fingerprint", build.fingerprint}}},
                  {"notices", results.notices}};
  std::string text = text_of(head, 1);
  text.resize(text.rfind('\n'));
  return text + list_text("rows", results.rows, [&](const Row& row) { return row_json(row, results); }) +
         list_text("claims", results.claims, finding_json) + list_text("targets", results.targets, finding_json) +
         list_text("context", results.context, finding_json) + list_text("tables", results.tables, table_json) +
         "\n}\n";
}

Results parse_results(std::string_view text, std::string_view name) { return read_json(text, name, read_measured); }

}  // namespace kmbench::bench
