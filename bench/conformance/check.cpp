#include "bench/conformance/check.hpp"

#include <fmt/core.h>

#include "bench/conformance/cases.hpp"
#include "bench/machine/host.hpp"
#include "bench/run/probe.hpp"

namespace kmbench::bench {
namespace {

/// One that has failed this often is broken, and more of the same would tell nobody anything.
constexpr std::size_t most_failures = 5;
constexpr std::size_t large_probe_rows = 300'007;

struct Candidate {
  Worker worker;
  std::size_t passed = 0;
  std::size_t failed = 0;
  std::size_t declined = 0;
  std::size_t excused = 0;
  std::map<std::string, std::size_t> passed_forced;  ///< by strategy
  bool saved = false;
  std::string unavailable;
  Strings strategies;  ///< each is forced on every case that it takes

  [[nodiscard]] std::string title() const {
    return printable(fmt::format("{} ({})", worker.contender().label(), word_for(worker.contender().problem)));
  }

  void fail(std::string_view where, std::string_view why) {
    ++failed;
    fmt::print("FAILED {} on \"{}\": {}\n", title(), where, printable(why));
  }
};

std::vector<Candidate> candidates_for(const CheckOptions& options, const Janitor& janitor) {
  const std::vector<Contender> known = known_contenders(options.externals, options.launch);
  require_known(options.implementations, known);
  require_known(options.required, known);
  const bool all = options.implementations.empty() && options.externals.empty();
  std::vector<Candidate> candidates;
  for (const Contender& contender : known) {
    if ((all && !contender.peer) || contender.external || contains(options.implementations, contender.name) ||
        contains(options.required, contender.name)) {
      candidates.push_back({Worker(contender, janitor, usable_threads(), options.timeout)});
    }
  }
  return candidates;
}

void introduce(Candidate& candidate, const data::fs::path& scratch, bool small) {
  Reply reply = candidate.worker.description();
  if (reply.status == Status::skipped) {
    candidate.unavailable = reply.reason;
    return;
  }
  candidate.strategies = reply.strategies;
  if (reply.status == Status::ok)
    reply = Prober(scratch).probe(candidate.worker, small ? probe_rows : large_probe_rows);
  if (!reply.reason.empty()) candidate.fail("the probe", reply.reason);
}

/// Empty if it passed. Others' code may have its own rule for empty clusters, so it answers only to the judge.
std::string fault_in(const Task& task, const Outcome& outcome, const ConformanceCase& test, const Reply& described) {
  if (outcome.reply.status != Status::ok) return outcome.reply.reason;
  if (outcome.judgement.verdict == Verdict::wrong) return outcome.judgement.reason;
  if (const std::string& forced = task.request().options.strategy; !forced.empty()) {
    const Scalar* used = find_field(outcome.reply.details, "strategy");
    if (used == nullptr || !scalar_text(*used).starts_with(forced)) return "it did not report that strategy";
  }
  const bool bound_by_rules = described.promise >= Verdict::close;
  return test.mismatch && bound_by_rules ? test.mismatch(task, outcome.judgement, described.precision) : "";
}

/// `strategy` is empty for the worker's own choice.
void try_strategy(Task& task, const std::string& strategy, const ConformanceCase& test, Candidate& candidate,
                  const CheckOptions& options) {
  Worker& worker = candidate.worker;
  const Reply described = worker.description();
  task.force_strategy(strategy);
  Outcome outcome{worker.offer(task.request())};
  if (outcome.reply.status == Status::skipped) {
    candidate.declined += strategy.empty() ? 1 : 0;
    return;
  }
  // On a random case float32 can take another path early on, and end far away.
  const bool may_drift = !test.mismatch && described.precision <= Precision::float32;
  if (outcome.reply.status == Status::ok)
    outcome = task.run(worker, {.most = may_drift ? Verdict::drifted : Verdict::exact});
  // The values may not suit a strategy that their shape does.
  if (outcome.reply.status == Status::skipped && !strategy.empty()) return;

  std::string fault = fault_in(task, outcome, test, described);
  if (fault.empty()) {
    ++(strategy.empty() ? candidate.passed : candidate.passed_forced[strategy]);
    return;
  }
  if (!std::exchange(candidate.saved, true)) {
    std::string name = worker.contender().label();
    std::ranges::replace(name, '/', '_');
    fault += "; to run it again, give the worker " + task.save(options.out / ("failed-" + name)).string();
  }
  candidate.fail(strategy.empty() ? test.name : test.name + ", strategy " + strategy, fault);
}

void try_case(const ConformanceCase& test, std::vector<Candidate>& candidates, const CheckOptions& options,
              const Janitor& janitor) {
  std::unique_ptr<Task> task;
  for (Candidate& candidate : candidates) {
    Worker& worker = candidate.worker;
    if (worker.contender().problem != test.problem || !candidate.unavailable.empty() ||
        candidate.failed >= most_failures)
      continue;
    if (test.large && (options.small || worker.description().hardware == Hardware::software)) continue;
    // A float16 worker gets the cases of float32, and declines those whose values it cannot hold.
    if (std::max(worker.description().precision, Precision::float32) < test.least) {
      ++candidate.excused;
      continue;
    }
    if (!task) task = test.make(janitor.scratch());
    try_strategy(*task, {}, test, candidate, options);
    // Ranks run the strategies of tuned-cpu and tuned-cuda, where the large cases force them.
    if (test.large && worker.contender().ranks > 0) continue;
    for (const std::string& strategy : candidate.strategies) try_strategy(*task, strategy, test, candidate, options);
  }
}

std::string summary_of(const Candidate& candidate) {
  if (!candidate.unavailable.empty()) return "skipped: " + printable(candidate.unavailable);
  std::string text = fmt::format("{} passed", candidate.passed);
  if (candidate.failed > 0)
    text +=
        fmt::format(", {} FAILED{}", candidate.failed, candidate.failed < most_failures ? "" : ", the rest not run");
  if (candidate.declined > 0) text += fmt::format(", {} declined", candidate.declined);
  if (candidate.excused > 0) text += fmt::format(", {} beyond its precision", candidate.excused);
  Strings forced;
  for (const std::string& strategy : candidate.strategies) {
    const auto found = candidate.passed_forced.find(strategy);
    if (found != candidate.passed_forced.end())
      forced.push_back(fmt::format("{} {}", printable(strategy), found->second));
  }
  if (!forced.empty()) text += "; with each strategy forced: " + joined(forced, ", ");
  return text;
}

}  // namespace

bool check(const CheckOptions& options, const Janitor& janitor) {
  std::vector<Candidate> candidates = candidates_for(options, janitor);
  for (Candidate& candidate : candidates) introduce(candidate, janitor.scratch(), options.small);
  for (const auto list : {known_kmeans_cases, random_kmeans_cases, wide_kmeans_cases, extreme_kmeans_cases,
                          option_kmeans_cases, nearest_cases, half_cases}) {
    for (const ConformanceCase& test : list()) try_case(test, candidates, options, janitor);
  }

  bool well = true;
  Strings checked;
  for (Candidate& candidate : candidates) {
    for (const std::string& strategy : candidate.strategies) {
      if (candidate.failed == 0 && !candidate.passed_forced.contains(strategy))
        candidate.fail("strategy " + printable(strategy), "it took none of the cases");
    }
    fmt::print("{}: {}\n", candidate.title(), summary_of(candidate));
    well = well && candidate.failed == 0 && (candidate.passed > 0 || !candidate.unavailable.empty());
    if (candidate.unavailable.empty()) checked.push_back(candidate.worker.contender().name);
  }
  if (checked.empty()) fmt::print("Nothing could be checked here.\n");
  return well &&
         std::ranges::all_of(options.required, [&](const std::string& name) { return contains(checked, name); });
}

}  // namespace kmbench::bench
