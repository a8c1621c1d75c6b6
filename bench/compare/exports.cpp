#include "bench/compare/exports.hpp"

#include "bench/support/json.hpp"

namespace kmbench::bench {
namespace {

namespace fs = std::filesystem;

/// Other tools follow a row by its name, so it holds the whole case, whatever else was run.
std::string name_of(const Row& row, const Results& results) {
  std::string name = results.experiment + '/' + row.label();
  for (const auto& [field, value] : row.job) name += '/' + field + ':' + scalar_text(value);
  return name;
}

void add_google_runs(const Row& row, const std::string& name, std::size_t family, Json& runs) {
  const std::vector<double> samples = row.has("total") ? row.seconds.at("total") : std::vector<double>();
  // Only wall time is measured, but Google's tools require both.
  const auto add = [&](double seconds, const Json& rest) {
    Json run{{"name", name},
             {"family_index", family},
             {"per_family_instance_index", 0},
             {"run_name", name},
             {"run_type", "iteration"},
             {"repetitions", samples.size()},
             {"threads", 1},
             {"iterations", row.runs_per_sample},
             {"real_time", seconds * 1e9},
             {"cpu_time", seconds * 1e9},
             {"time_unit", "ns"}};
    if (row.self_timed) run["label"] = "self-timed";
    run.update(rest);
    runs.push_back(std::move(run));
  };
  if (samples.empty()) {
    add(0, {{"repetition_index", 0}, {"error_occurred", true}, {"error_message", row.reason}});
    return;
  }
  for (std::size_t i = 0; i < samples.size(); ++i) add(samples[i], {{"repetition_index", i}});
  for (const auto& [statistic, seconds] : {std::pair{"mean", mean(samples)}, {"median", median(samples)}}) {
    add(seconds, {{"name", name + '_' + statistic},
                  {"run_type", "aggregate"},
                  {"aggregate_name", statistic},
                  {"aggregate_unit", "time"},
                  {"iterations", samples.size()}});
  }
}

Json google_benchmark(const std::vector<ResultsFile>& files) {
  Json runs = Json::array();
  std::size_t family = 0;
  for (const ResultsFile& file : files) {
    for (const Row& row : file.results().rows) {
      if (row.status != Status::skipped) add_google_runs(row, name_of(row, file.results()), family++, runs);
    }
  }
  const Results& first = files.front().results();
  const Json context{{"date", first.date},       {"executable", "kmbench"},  {"num_cpus", first.machine.threads},
                     {"cpu", first.machine.cpu}, {"gpu", first.machine.gpu}, {"commit", first.build.commit}};
  return {{"context", context}, {"benchmarks", runs}};
}

/// Its `customSmallerIsBetter` format, which has no way to say that a row failed.
Json github_action_benchmark(const std::vector<ResultsFile>& files) {
  Json entries = Json::array();
  for (const ResultsFile& file : files) {
    for (const Row& row : file.results().rows) {
      if (!row.has("total")) continue;
      const Estimate time = scaled(row.time("total"), 1e3);
      Json entry{{"name", name_of(row, file.results())}, {"unit", "ms"}, {"value", time.value}};
      if (time.low && time.high)
        entry["range"] = "± " + figure_text(std::max(time.value - *time.low, *time.high - time.value));
      entry["extra"] =
          fmt::format("median of {} samples{}", row.seconds.at("total").size(), row.self_timed ? ", self-timed" : "");
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

/// In either format.
bool is_export(const Json& json) {
  const auto is_entry = [](const Json& entry) {
    return entry.at("extra").get<std::string>().starts_with("median of ");
  };
  return json.is_array() ? std::all_of(json.begin(), json.end(), is_entry)
                         : json.at("context").at("executable") == "kmbench";
}

}  // namespace

std::vector<Export> plan_exports(const RunOptions& options) {
  std::vector<Export> exports;
  for (const std::string& option : options.exports) {
    const std::size_t equals = option.find('=');
    if (equals == std::string::npos || equals + 1 == option.size()) {
      throw InputError(fmt::format("--export takes FORMAT=FILE, not \"{}\"", option));
    }
    exports.push_back({named<Format>(option.substr(0, equals), "export format"), option.substr(equals + 1)});
  }
  return exports;
}

void require_replaceable(const Export& wanted) {
  const fs::path& path = wanted.path;
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored) || fs::is_empty(path) || fs::equivalent(path, "/dev/stdout", ignored)) return;
  try {
    if (read_json(data::read_file(path).bytes, path.string(), is_export)) return;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): what cannot be read as an export is not one
  }
  throw InputError(
      fmt::format("{} is not an earlier export, and would be lost; move it, or name another file", path.string()));
}

void write_export(const Export& wanted, const std::vector<ResultsFile>& files) {
  const Json json =
      wanted.format == Format::google_benchmark ? google_benchmark(files) : github_action_benchmark(files);
  data::write_file(wanted.path, {text_of(json, 1), "\n"});
}

}  // namespace kmbench::bench
