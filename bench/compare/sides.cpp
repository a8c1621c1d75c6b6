#include "bench/compare/sides.hpp"

#include <fmt/core.h>

#include <set>

#include "bench/record/results_json.hpp"
#include "datasets/files.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

namespace fs = std::filesystem;

Results read_results(const fs::path& path, const std::string& phase, Strings& notices) {
  Results results = parse_results(data::read_file(path).bytes, path.string());
  for (const Row& row : results.rows) {
    if (row.status == Status::ok && !(row.has(phase) && std::ranges::min(row.seconds.at(phase)) > 0)) {
      throw InputError(fmt::format("{}: {} on {} is ok, but its {} times are missing or not positive", path.string(),
                                   row.label(), fields_text(row.job), phase));
    }
  }
  if (!results.complete) add_once(notices, path.string() + " is from a run that did not finish");
  return results;
}

std::vector<Results> read_side(const fs::path& path, const std::string& phase, Strings& notices) {
  if (!fs::is_directory(path)) return {read_results(path, phase, notices)};
  std::vector<Results> all;
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(path), fs::directory_iterator())) {
    if (file.extension() != ".json") continue;
    // Exports are often kept beside the results.
    if (data::read_file(file).bytes.find("\"schema\"") == std::string_view::npos) {
      add_once(notices, file.string() + " is not a results file, and is left out");
      continue;
    }
    Results results = read_results(file, phase, notices);
    if (std::ranges::find(all, results.experiment, &Results::experiment) != all.end()) {
      throw InputError(fmt::format("{} holds the experiment \"{}\" twice; name one of its files instead", path.string(),
                                   results.experiment));
    }
    all.push_back(std::move(results));
  }
  if (all.empty()) throw InputError(fmt::format("{} holds no results files", path.string()));
  return all;
}

void require_present(const Strings& names, const Sides& sides) {
  Strings present;
  for (const auto* side : {&sides.before, &sides.after}) {
    for (const Results& results : *side) {
      for (const Row& row : results.rows) add_once(present, row.impl);
    }
  }
  for (const std::string& name : names) index_of(name, present, "implementation in these results");
}

void keep_only(const Strings& names, std::vector<Results>& side) {
  const auto is_other = [&](const Row& row) { return !contains(names, row.impl); };
  for (Results& results : side) results.rows.edit([&](std::vector<Row>& rows) { std::erase_if(rows, is_other); });
}

Sides read_pair(const CompareOptions& options) {
  const Strings& pair = options.pair;
  if (pair.size() != 2 || pair[0] == pair[1]) throw InputError("--pair takes two implementations, as OLD,NEW");
  if (!options.after.empty()) throw InputError("--pair compares within one run, so give one results file or folder");
  Sides sides;
  sides.before = sides.after = read_side(options.before, options.phase, sides.notices);
  require_present(pair, sides);
  keep_only({pair[0]}, sides.before);
  keep_only({pair[1]}, sides.after);
  for (Results& results : sides.before) {
    results.rows.edit([&](std::vector<Row>& rows) {
      // That the old one broke too is no excuse when both were run just now.
      std::erase_if(rows, [](const Row& row) { return row.status != Status::ok; });
      for (Row& row : rows) row.impl = pair[1];
    });
  }
  return sides;
}

}  // namespace

Sides read_sides(const CompareOptions& options) {
  if (!options.pair.empty()) return read_pair(options);
  if (options.after.empty()) throw InputError("compare takes OLD and NEW, or one run's results and --pair OLD,NEW");
  Sides sides;
  sides.before = read_side(options.before, options.phase, sides.notices);
  sides.after = read_side(options.after, options.phase, sides.notices);
  // A file set against a folder speaks for its own experiment alone.
  if (const bool old_is_folder = fs::is_directory(options.before); old_is_folder != fs::is_directory(options.after)) {
    const std::string& name = (old_is_folder ? sides.after : sides.before).front().experiment;
    std::erase_if(old_is_folder ? sides.before : sides.after, [&](const Results& r) { return r.experiment != name; });
  }
  if (!options.implementations.empty()) {
    require_present(options.implementations, sides);
    keep_only(options.implementations, sides.before);
    keep_only(options.implementations, sides.after);
  }
  return sides;
}

}  // namespace kmbench::bench
