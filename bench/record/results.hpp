// One experiment's results. docs/results.schema.json describes the file.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/machine/gpu.hpp"
#include "bench/machine/provenance.hpp"
#include "bench/plan/contender.hpp"
#include "bench/plan/experiment.hpp"
#include "bench/record/statistics.hpp"
#include "bench/verify/judgement.hpp"
#include "bench/worker/protocol.hpp"

namespace kmbench::bench {

/// One implementation on one case.
struct Row {
  Fields job;
  std::string impl;
  int ranks = 0;
  Status status = Status::ok;
  std::string reason;
  bool left_out = false;  ///< skipped because the profile does not include the case

  std::optional<Judgement> judgement;  ///< the worst of its answers
  std::vector<double> inertias;        ///< of an approximate row's judged runs, in rising order
  std::optional<int> iterations;
  Timings seconds;   ///< each sample is the median of `runs_per_sample` runs; empty unless the row is ok
  Timings counters;  ///< the worker's own, sampled as the times are
  std::size_t runs_per_sample = 1;

  std::optional<Hardware> hardware;
  std::string device;
  std::string command_hash;  ///< of a command that the user gave, which may itself hold secrets
  bool self_timed = false;   ///< the worker uses none of kmbench's timers
  std::optional<GpuState> gpu;
  Strings disturbed;  ///< why its timings may not be typical
  Fields details;     ///< facts from the task and the worker
  Fields published;

  [[nodiscard]] std::string label() const { return label_for(impl, ranks); }
  /// For a ranking, which must show whose times are their own word.
  [[nodiscard]] std::string marked_label() const { return label() + (self_timed ? " (self-timed)" : ""); }
  [[nodiscard]] bool is_approximate() const { return judgement && judgement->verdict == Verdict::approximate; }
  [[nodiscard]] bool has(const std::string& phase) const { return status == Status::ok && seconds.contains(phase); }
  [[nodiscard]] Estimate time(const std::string& phase) const { return estimate(seconds.at(phase)); }
  [[nodiscard]] Estimate per_round(const Estimate& whole) const {
    return scaled(whole, 1.0 / std::max(iterations.value_or(1), 1));
  }
  [[nodiscard]] Estimate time_per_round(const std::string& phase) const { return per_round(time(phase)); }
  /// Of a row that is not ok.
  [[nodiscard]] std::string outcome() const { return judgement ? "wrong" : word_for(status); }
};

/// At most one for each case and label.
class Rows {
 public:
  Rows() = default;
  explicit Rows(std::vector<Row> rows) {
    for (Row& row : rows) put(std::move(row));
  }

  /// Adds the row at the end, or replaces the one in its place.
  void put(Row row);
  /// Null when there is none.
  [[nodiscard]] const Row* find(const Fields& job, const std::string& label) const;

  /// Lets `change` do anything to the list.
  template <class Change>
  void edit(const Change& change) {
    std::vector<Row> rows = std::move(rows_);
    change(rows);
    *this = Rows(std::move(rows));
  }

  [[nodiscard]] auto begin() const { return rows_.begin(); }
  [[nodiscard]] auto end() const { return rows_.end(); }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }

 private:
  std::vector<Row> rows_;
  std::map<std::pair<std::string, Fields>, std::size_t> places_;
};

/// A claim, target or piece of context, set against the rows.
struct Finding {
  std::string text;
  std::string impl;
  Fields job;
  Measure measure = Measure::speedup;
  Reduce reduce = Reduce::each;
  std::string phase;
  std::string over;
  std::optional<double> published;
  std::optional<double> published_high;
  std::optional<Estimate> measured;
  std::string rule;         ///< in words
  std::string verdict;      ///< empty for context
  std::string reason;       ///< why it was not measured
  bool not_run = false;     ///< the reason is that of a skipped row
  std::string explanation;  ///< the experiment's own, if its figures were measured

  [[nodiscard]] bool is_ratio() const { return bench::is_ratio(measure, reduce); }
  /// One line on the verdict; empty for context.
  [[nodiscard]] std::string why() const;
};

/// As `span_text`, with the mark of a single sample if any of the figures has it.
std::string marked_span_text(std::span<const Estimate> figures, bool ratios);

/// The runs of findings that one statement made.
std::vector<std::span<const Finding>> by_text(std::span<const Finding> findings);

struct TableCell {
  std::optional<Scalar> value;
  std::string text = "–";
};

struct PaperTable {
  std::string title;
  std::string note;
  Strings columns;
  bool measured = false;  ///< whether any cell is ours
  std::size_t keys = 0;   ///< the leading columns, which tell the rows apart
  std::vector<std::vector<TableCell>> rows;
};

struct Results {
  std::string experiment;
  std::string title;
  std::string paper;
  std::string paper_hardware;
  Problem problem = Problem::kmeans;
  Profile profile = Profile::standard;
  std::string baseline;
  std::string label;  ///< the user's own version
  Strings ladder;     ///< as the experiment has it
  std::string date;
  bool complete = false;  ///< false while the run is under way, or if it was interrupted
  Machine machine;
  Build build;
  Strings notices;
  Rows rows;
  std::vector<Finding> claims;
  std::vector<Finding> reference_claims;  ///< the same in the reference run, if there is no GPU here; not saved
  std::vector<Finding> targets;
  std::vector<Finding> context;
  std::vector<PaperTable> tables;

  /// Of the baseline's time over the row's, when both are ok and the row is not approximate.
  [[nodiscard]] std::optional<Estimate> speedup(const Row& row, const std::string& phase) const;
  /// In the order in which they first appear.
  [[nodiscard]] std::vector<Fields> cases() const;
};

}  // namespace kmbench::bench
