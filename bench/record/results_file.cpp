#include "bench/record/results_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "bench/record/calls.hpp"
#include "bench/record/findings.hpp"
#include "bench/record/paper_tables.hpp"
#include "bench/record/quality.hpp"
#include "bench/record/results_json.hpp"
#include "datasets/temporary.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

std::string time_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts))};
}

}  // namespace

data::Descriptor claim_folder(const data::fs::path& folder) {
  std::error_code error;
  data::fs::create_directories(folder, error);
  data::Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock || access(folder.c_str(), W_OK) != 0) {
    throw InputError(fmt::format("cannot write results to {}: {}; choose another folder with --out", folder.string(),
                                 error ? error.message() : data::system_reason()));
  }
  // Some network file systems have no locks, and that is no reason to refuse.
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(
        fmt::format("another run is writing to {}; wait for it, or choose another folder with --out", folder.string()));
  }
  data::remove_abandoned(folder);
  return lock;
}

ResultsFile::ResultsFile(const Plan& plan, const RunOptions& options, const Machine& machine, const Build& build)
    : plan_(&plan),
      path_(results_path(plan, options)),
      results_{.experiment = plan.experiment.name,
               .title = plan.experiment.title,
               .paper = plan.experiment.paper,
               .paper_hardware = plan.experiment.hardware,
               .problem = plan.experiment.problem,
               .profile = options.profile,
               .baseline = plan.baseline,
               .label = options.label,
               .ladder = plan.experiment.ladder,
               .date = time_now(),
               .machine = machine,
               .build = build,
               .notices = plan.notices} {
  for (const Fields& job : plan.all_fields()) cases_.try_emplace(sorted(job), cases_.size());
  earlier_ = read_earlier(path_);
  if (earlier_ && ((options.resume && resume(*earlier_)) || !has_outcomes(*earlier_))) earlier_.reset();
}

bool ResultsFile::resume(const Results& before) {
  std::string difference = hardware_difference(before.machine, results_.machine);
  if (difference.empty() && before.build.fingerprint != results_.build.fingerprint) {
    difference = fmt::format("it is from another build of kmbench (commit {})", before.build.commit);
  }
  if (difference.empty() && before.profile != results_.profile)
    difference = "its profile was " + word_for(before.profile);
  if (difference.empty() && !results_.label.empty() && before.label != results_.label)
    difference = fmt::format("its label is \"{}\"", before.label);
  if (!difference.empty()) {
    throw InputError(fmt::format("cannot resume {}: {}; run without --resume, or choose another folder with --out",
                                 path_.string(), difference));
  }
  results_.date = before.date;
  results_.label = before.label;
  results_.rows = before.rows;
  for (const Contender& contender : plan_->contenders) {
    const auto is_stale = [name = contender.label(), hash = contender.command_hash()](const Row& row) {
      return row.status == Status::ok && row.label() == name && row.command_hash != hash;
    };
    results_.rows.edit([&](std::vector<Row>& rows) { std::erase_if(rows, is_stale); });
  }
  for (const std::string& notice : before.notices) add_once(results_.notices, notice);
  return results_.rows.size() == before.rows.size();
}

void ResultsFile::put_in_order() {
  const auto place_of = [&](const Row& row) {
    const auto job = cases_.find(sorted(row.job));
    const auto contender = std::ranges::find(plan_->contenders, row.label(), &Contender::label);
    return std::pair(job != cases_.end() ? job->second : cases_.size(), contender - plan_->contenders.begin());
  };
  results_.rows.edit([&](std::vector<Row>& rows) {
    if (!std::ranges::is_sorted(rows, {}, place_of)) std::ranges::stable_sort(rows, {}, place_of);
  });
}

void ResultsFile::save() {
  using namespace std::chrono_literals;
  const auto began = std::chrono::steady_clock::now();
  if (began < next_save_) return;
  write(false);
  const auto took = std::chrono::steady_clock::now() - began;
  if (results_.rows.size() > 500 && took > 10ms) next_save_ = began + 10 * took;
}

void ResultsFile::finish() {
  Strings labels;
  for (const Row& row : results_.rows) add_once(labels, row.label());
  results_.complete = results_.rows.size() == labels.size() * results_.cases().size();
  write(true);
}

void ResultsFile::write(bool durable) {
  put_in_order();
  add_ceiling_shares(results_);
  add_findings(plan_->experiment, results_);
  results_.tables = paper_tables(plan_->experiment, results_);
  std::ranges::move(quality_tables(results_), std::back_inserter(results_.tables));
  std::ranges::move(call_tables(results_), std::back_inserter(results_.tables));
  if (earlier_ && !has_outcomes(results_)) return;
  const std::string text = results_text(results_);
  if (earlier_) set_aside(path_, *earlier_);
  earlier_.reset();
  data::write_file(path_, {text}, durable);
}

}  // namespace kmbench::bench
