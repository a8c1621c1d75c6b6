#include <fmt/core.h>

#include "bench/compare/cores.hpp"
#include "bench/compare/exports.hpp"
#include "bench/plan/own_data.hpp"
#include "bench/record/conclusion.hpp"
#include "bench/record/skips.hpp"
#include "bench/record/tables.hpp"
#include "bench/record/winners.hpp"
#include "bench/run/admission.hpp"
#include "bench/run/supervisor.hpp"
#include "bench/support/console.hpp"
#include "bench/support/outputs.hpp"
#include "cli/commands.hpp"

namespace kmbench::bench {
namespace {

/// What should stop a script that relies on this run.
Strings faults_in(const std::vector<ResultsFile>& files, const RunOptions& options) {
  Strings faults;
  std::size_t measured = 0;
  std::size_t failed = 0;
  for (const ResultsFile& file : files) {
    for (const Row& row : file.results().rows) {
      measured += row.status == Status::ok ? 1 : 0;
      failed += row.status > Status::skipped ? 1 : 0;
      // One that cannot choose its own start has the race from a given one.
      const bool has_other_race = is_own_race(options) && row.reason.ends_with("the option fit");
      const bool was_due = !row.left_out && row.reason != skip::other_kind && !has_other_race;
      if (row.status == Status::skipped && was_due && contains(options.required, row.impl)) {
        add_once(faults, fmt::format("{} is required, and was skipped: {}", row.impl, row.reason));
      }
    }
  }
  if (failed > 0) faults.push_back(counted(failed, "row") + " failed or timed out");
  if (measured == 0) faults.emplace_back("nothing was measured; the lines above say why");
  return faults;
}

void check_run_outputs(const std::vector<Plan>& plans, const std::vector<Export>& exports, const RunOptions& options) {
  Strings inputs = options.experiments;
  inputs.insert(inputs.end(), {options.data, options.embeddings});
  Strings outputs;
  for (const Plan& plan : plans) {
    const std::string path = results_path(plan, options);
    outputs.insert(outputs.end(), {path, previous_path(path)});
  }
  Strings exported;
  for (const Export& wanted : exports) exported.push_back(wanted.path);
  outputs.insert(outputs.end(), exported.begin(), exported.end());
  require_apart(inputs, outputs);
  if (!options.dry_run) check_outputs({}, exported);
  std::ranges::for_each(exports, require_replaceable);
}

std::string saved_text(const std::vector<ResultsFile>& files, const RunOptions& options) {
  std::string text;
  std::size_t saved = 0;
  for (const ResultsFile& file : files) {
    saved += file.is_saved() ? 1 : 0;
    if (!file.is_saved())
      text += "  No row of it ran, so " + printable(file.path().string()) + " still holds an earlier run\n";
  }
  const std::string where = files.size() == 1 ? files.front().path() : options.out / "*.json";
  return saved == 0 ? text : text + "  Saved in " + printable(where) + '\n';
}

/// Without the trials on the table's first rows.
std::string own_race_text(const Plan& plan, const Results& results, const RunOptions& options) {
  std::size_t most_rows = 0;
  for (const PlannedCase& planned : plan.cases) most_rows = std::max(most_rows, planned.job.data.n);
  std::string text;
  for (const PlannedCase& planned : plan.cases) {
    if (planned.job.data.n == most_rows || !options.n.empty()) text += winners_text(results, fields_of(planned.job));
  }
  return text;
}

std::string outcome_text(const std::vector<Plan>& plans, const std::vector<ResultsFile>& files,
                         const RunOptions& options) {
  Strings own;
  for (const Plan& plan : plans) {
    for (const Contender& contender : plan.contenders) {
      if (contender.external) add_once(own, contender.name);
    }
  }
  const bool narrowed = !options.experiments.empty() || !options.data.empty() || !options.implementations.empty() ||
                        !own.empty() || !options.n.empty() || !options.k.empty() || !options.d.empty() ||
                        !options.types.empty();
  std::vector<const Results*> run;
  std::string rows;
  std::string papers;
  std::string failures;
  for (const ResultsFile& file : files) {
    run.push_back(&file.results());
    if (narrowed || options.verbose) rows += tables_text(file.results());
    papers += paper_text(file.results());
    failures += failures_text(file.results());
  }
  const std::string winners = is_own_race(options) ? own_race_text(plans.front(), *run.front(), options) : "";
  return rows + papers + skips_text(run) + conclusion_text(run, own) + failures + saved_text(files, options) + winners;
}

}  // namespace

int run_command(const RunOptions& options) {
  const Janitor janitor;
  const std::vector<Plan> plans = make_plans(options);
  const data::Descriptor lock = options.dry_run ? data::Descriptor() : claim_folder(options.out);
  const std::vector<Export> exports = plan_exports(options);
  check_run_outputs(plans, exports, options);
  const Machine machine = this_machine(options.threads);
  const Build build = this_build();
  std::vector<ResultsFile> files;
  Strings notices;
  for (const Plan& plan : plans) {
    files.emplace_back(plan, options, machine, build);
    for (const std::string& notice : plan.notices) add_once(notices, notice);
  }
  print_notices(notices);
  if (options.dry_run) {
    for (std::size_t i = 0; i < plans.size(); ++i)
      fmt::print("{}\n", preview(plans[i], options, janitor, files[i].results()));
    return exit_status::fine;
  }

  if (options.paired) share_cores(options.threads);
  Progress progress(plans, options);
  for (std::size_t i = 0; i < plans.size(); ++i) supervise(plans[i], options, janitor, files[i], progress);
  progress.clear();
  fmt::print("{}", outcome_text(plans, files, options));
  static_cast<void>(std::fflush(stdout));
  const bool ran = std::ranges::any_of(files, has_outcomes, &ResultsFile::results);
  for (const Export& wanted : exports) {
    if (ran || !data::fs::is_regular_file(wanted.path)) write_export(wanted, files);
  }

  const Strings faults = faults_in(files, options);
  print_notices(faults);
  return faults.empty() ? exit_status::fine : exit_status::failure;
}

}  // namespace kmbench::bench
