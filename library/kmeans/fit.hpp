// A whole fit: its starts, its runs and its summary.
#pragma once

#include "kmbench/engine.hpp"
#include "library/kmeans/checks.hpp"
#include "library/kmeans/lloyd.hpp"
#include "library/kmeans/start.hpp"

namespace kmbench::engine {

/// The name by which results and the registry know the engine on a backend.
constexpr const char* implementation_name(Backend backend) {
  return backend == Backend::cpu ? "tuned-cpu" : "tuned-cuda";
}

/// The one that is given, or else chosen.
Start start_of(JobRows& rows, const FitOptions& options, int restart);

/// One, if the start does not depend on the seed.
int restarts_of(const FitOptions& options);
inline constexpr const char* ran_once_notice = "this start does not depend on the seed, so it ran once";

/// Copies centres to the backend's memory, and for the cosine metric scales them. Throws DataError on one of zeros.
Buffer working_centres(RowKernels& kernels, const Points& centres, Memory memory, bool cosine);

/// Brings labels to the caller's array, which may be wider.
void deliver_labels(RowKernels& kernels, const Labels& labels, Memory from, const Labels& output, Memory to);

/// The rounds from one start, in the three steps that the harness times. The caller must hold the context's lock while
/// it constructs, uses or destroys this. It checks none of its input.
class Run : Immovable {
 public:
  /// Allocates, and copies the start and the weights. The start stands in for the options' own, and it, the options and
  /// the rows must outlive this. It works in the output's labels if it can, unless they are null.
  Run(JobRows& rows, const FitOptions& options, std::span<const double> start, Memory start_memory,
      const FitOutput& output = {}, std::optional<int> restart = {});

  /// Makes all the rounds. If a strategy has no room for all the rows at once, each round goes through them in pieces.
  Progress solve();

  [[nodiscard]] double inertia() const;
  /// Of all the ranks. With `weighed`, it leaves out the rows whose weight is 0.
  [[nodiscard]] std::vector<std::size_t> counts(bool weighed) const;
  /// Writes the labels, the centres and the distances, unless the output's are null.
  void deliver(const FitOutput& output) const;
  /// Delivers all of the answer, and returns the rest.
  [[nodiscard]] FitSummary finish(const Progress& progress, double inertia, const FitOutput& output) const;

  [[nodiscard]] const std::string& strategy() const { return strategy_; }

 private:
  void place_labels(const FitOutput& output);

  JobRows& rows_;
  const FitOptions& options_;
  Lloyd::Whole whole_;
  Job job_;
  Buffer centres_;
  Buffer labels_;
  Memory labels_memory_ = Memory::host;
  std::shared_ptr<const double> weights_;
  std::string strategy_;
};

/// `weighed_sizes` leave out the rows whose weight is 0.
FitSummary summary_of(const FitOptions& options, Backend backend, const Progress& progress, double inertia,
                      std::span<const std::size_t> sizes, std::span<const std::size_t> weighed_sizes,
                      std::string strategy);

/// With `ranks`, the labels are this rank's, and all else is of the whole table.
FitSummary fit_shard(const PreparedData& data, const FitOptions& options, const FitOutput& output, Shards* ranks);
FitSummary partial_fit_shard(const PreparedData& batch, const FitOptions& options, MiniBatchHistory& history,
                             const FitOutput& output, Shards* ranks);

/// What a user should be told of a fit that had rounds to make, given how many rows of some weight each cluster has.
std::vector<std::string> notices_of(int max_iter, bool converged, std::span<const std::size_t> sizes);

}  // namespace kmbench::engine
