// A case with its data made and laid out for workers.
#pragma once

#include <memory>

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
};

class Task : Immovable {
 public:
  virtual ~Task();

  /// Has the worker do the job `runs` times, and judges it. An answer that is less than was promised is wrong;
  /// `most` caps the promise.
  Outcome run(Worker& worker, std::size_t runs, bool warm_up, Verdict most = Verdict::exact);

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
  /// For the runs that follow; empty leaves the choice to the worker.
  void force_strategy(const std::string& name) { request_.options.strategy = name; }
  [[nodiscard]] const Request& request() const { return request_; }

 protected:
  /// Its files go in a folder of its own in `scratch`.
  Task(Request request, const data::fs::path& scratch);

  /// Names a file in the request, and returns its path.
  data::fs::path add_input(const std::string& name);
  void add_output(const std::string& name);

  /// Both read an output file, and throw InputError unless it has the right size, and indices are below `limit`.
  void read_values(const std::string& name, std::span<double> values) const;
  void read_indices(const std::string& name, std::size_t limit, const Labels& indices) const;

  /// Has the worker do the job once with another round limit, in place of its last answer.
  Reply run_untimed(Worker& worker, int max_iter) const;

  /// Reads the output files. Throws InputError if they do not hold an answer.
  virtual Judgement judge(const Reply& reply, Worker& worker) = 0;

 private:
  Request request_;
  data::fs::path folder_;
  Strings outputs_;
  Fields facts_;
  bool ceilings_ = false;
};

/// Host memory for the data, the judge and one worker's input and output.
std::size_t task_bytes(const Case& job);

}  // namespace kmbench::bench
