// A case with its data made and laid out for workers.
#pragma once

#include <memory>

#include "bench/machine/gpu.hpp"
#include "bench/plan/case.hpp"
#include "bench/run/worker.hpp"
#include "bench/verify/judgement.hpp"

namespace kmbench::bench {

/// A worker's reply, and if that is ok the verdict on its answer.
struct Outcome {
  Reply reply;
  Judgement judgement;
  double wall_seconds = 0;
  Contention contention;
  ThrottledTime throttled;
};

/// Who gives each run the rows in an order of its own, so that no answer can be kept for the next.
enum class Shifting : std::uint8_t {
  none,
  by_worker,
  by_supervisor,  ///< with a request, and files, for each run
};

struct Visit {
  std::size_t runs = 1;
  bool warm_up = false;
  Shifting shifting = Shifting::none;
  std::size_t number = 0;         ///< of this worker's visits for the task
  Verdict most = Verdict::exact;  ///< caps the promise
};

class Task : Immovable {
 public:
  virtual ~Task();

  /// Has the worker do the job, and judges one run: with shifts, one drawn by lot. An answer that is less than was
  /// promised is wrong.
  Outcome run(Worker& worker, const Visit& visit);

  /// Whether this worker's answer can be judged if the rows are shifted.
  [[nodiscard]] virtual bool can_shift(const Reply& /*described*/) const { return false; }
  /// Gives the worker that was judged last the same job on other points. Empty unless it shows that it keeps a part of
  /// its answer which no shift changes.
  virtual std::string fault_on_decoy(Worker& /*worker*/) { return {}; }

  /// Copies the input to a folder, with a request that runs it there. Returns the request's path.
  [[nodiscard]] data::fs::path save(const data::fs::path& folder) const;

  /// How many the reference made.
  [[nodiscard]] virtual int rounds() const { return 0; }
  /// Whether other answers will be set against the first exact one, which has yet to come.
  [[nodiscard]] virtual bool awaits_exact_answer() const { return false; }
  /// Facts of the data, or of how answers are checked, that go into each row.
  [[nodiscard]] const Fields& facts() const { return facts_; }
  void add_fact(const std::string& name, const Scalar& value) { facts_.emplace_back(name, value); }
  /// Has each worker's first visit measure its device's memory too.
  void ask_for_ceilings() { ceilings_ = true; }
  void ask_for_cold_caches(std::size_t bytes) { request_.cold_bytes = bytes; }
  /// For the runs that follow; empty leaves the choice to the worker.
  void force_strategy(const std::string& name) { request_.options.strategy = name; }
  [[nodiscard]] const Request& request() const { return request_; }

 protected:
  /// Its files go in a folder of its own in `scratch`.
  Task(Request request, const data::fs::path& scratch);

  /// Names a file in the request, and returns its path.
  data::fs::path add_input(const std::string& name);
  void add_output(const std::string& name);

  /// Throws InputError unless the output file holds so many values.
  [[nodiscard]] data::Table read_table(const std::string& name, std::size_t values) const;
  /// Both read an output file, and throw InputError unless it has the right size, and indices are below `limit`.
  /// The file's value i goes to place (i + shift) mod size, which undoes a run's shift.
  void read_values(const std::string& name, std::span<double> values, std::size_t shift = 0) const;
  void read_indices(const std::string& name, std::size_t limit, const Labels& indices, std::size_t shift = 0) const;

  /// Both have the worker do the job once, untimed and with one thing changed, in place of its last answer.
  Reply run_with_limit(Worker& worker, int max_iter) const;
  Reply run_on(Worker& worker, data::Table points) const;

  /// No promise counts for more.
  [[nodiscard]] virtual Verdict best_verdict() const { return Verdict::exact; }
  /// Reads the output files of a run with this shift. Throws InputError if they do not hold an answer.
  virtual Judgement judge(const Reply& reply, Worker& worker, std::size_t shift) = 0;

 private:
  Reply ask(Worker& worker, const Request& request) const;
  Outcome ask_timed(Worker& worker, const Request& request) const;
  Judgement verdict_on(const Reply& reply, Worker& worker, std::size_t shift, Verdict most);
  Outcome run_one_by_one(Worker& worker, const Request& whole, Verdict most);
  [[nodiscard]] data::fs::path variant_of(const std::string& name) const;

  Request request_;
  std::uint64_t secret_;
  data::fs::path folder_;
  Strings outputs_;
  Fields facts_;
  bool ceilings_ = false;
};

/// Host memory for the data, the judge and one worker's input and output. A user's own worker also gets variants of the
/// points.
std::size_t task_bytes(const Case& job, bool external);

}  // namespace kmbench::bench
