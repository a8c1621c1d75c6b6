#pragma once

#include <chrono>

#include "bench/plan/plan.hpp"
#include "bench/record/earlier_results.hpp"

namespace kmbench::bench {

/// Makes the folder, and keeps other runs out of it for as long as the descriptor is open. Throws InputError if one is
/// there already.
data::Descriptor claim_folder(const data::fs::path& folder);

inline data::fs::path results_path(const Plan& plan, const RunOptions& options) {
  return options.out / (plan.experiment.name + ".json");
}

/// One experiment's file as a run fills it in. Every save leaves a whole, valid file.
class ResultsFile {
 public:
  /// Throws InputError if the file is there and holds anything but results. With `options.resume` it takes over the
  /// rows that are there, and throws if they cannot be mixed with this run's. Writes nothing yet. The plan must outlive
  /// it.
  ResultsFile(const Plan& plan, const RunOptions& options, const Machine& machine, const Build& build);

  /// Adds the row, or replaces the one in its place.
  void put(Row row) { results_.rows.put(std::move(row)); }

  /// An earlier run's rows stay in their place until a row of this one has run, and are then set aside. A file of many
  /// rows is written only as often as keeps that to a tenth of the time.
  void save();
  /// The last save. The file is complete unless it was resumed, and an implementation that it holds still lacks a case.
  void finish();

  [[nodiscard]] bool is_saved() const { return !earlier_; }
  [[nodiscard]] const Results& results() const { return results_; }
  [[nodiscard]] const data::fs::path& path() const { return path_; }

 private:
  /// Returns whether it took over every row.
  bool resume(const Results& before);
  /// By case, then by implementation. Rows that the plan does not hold come last.
  void put_in_order();
  void write(bool durable);

  const Plan* plan_;
  std::map<Fields, std::size_t> cases_;  ///< the plan's, with their places
  data::fs::path path_;
  Results results_;
  std::optional<Results> earlier_;  ///< what the file holds, while that is another run's and would be lost
  std::chrono::steady_clock::time_point next_save_;
};

}  // namespace kmbench::bench
