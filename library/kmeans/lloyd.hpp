// The one driver of Lloyd's rounds, for every backend and strategy.
#pragma once

#include <optional>
#include <string>

#include "library/kmeans/bounded/assigner.hpp"
#include "library/kmeans/exchange.hpp"
#include "library/kmeans/job.hpp"
#include "library/kmeans/job_rows.hpp"

namespace kmbench::engine {

/// The caller must hold the context's lock while it constructs, uses or destroys this. It checks none of its input.
class Lloyd : Immovable {
 public:
  /// What a fit adds to a job.
  struct Whole {
    JobRows* rows = nullptr;       ///< of which the job's points are a view
    std::optional<int> restart{};  ///< to report progress with
    bool in_chunks = false;        ///< the job's points have no address, and its labels are in host memory
    SizeBounds bounds{};
  };

  /// It fills in the job's state, all but the centres. The job must outlive it.
  Lloyd(Job& job, const Whole& whole);

  /// Makes all the rounds from the job's centres, and queues the last of the labels. Throws Declined and Cancelled.
  Progress run();

  /// For prepared centres: labels the job's present points, with the tables of the last call. Returns false if that
  /// must be left to `run` on a job with the points' true ranges.
  bool label_again();

  /// "a+b" if a handed over to b.
  [[nodiscard]] const std::string& strategy() const { return strategy_; }

 private:
  struct Pace {
    int at_once;        ///< rounds that are queued before the host waits
    int closes;         ///< as in a Step
    bool writes_early;  ///< the labels, before the host knows that they are the last
  };

  /// For a job that the table of strategies does not serve; otherwise null.
  std::unique_ptr<Assigner> special_assigner();
  [[nodiscard]] Pace pace() const;
  bool drive();
  bool queue(Step& step, int rounds, bool ends);
  void report() const;
  bool assign(Step& step);
  void update(bool stops_for_empty, bool none_to_take = false);
  void relocate();
  void resume();
  [[nodiscard]] Progress read() const;
  [[nodiscard]] Shards* ranks() const { return whole_.rows != nullptr ? whole_.rows->ranks() : nullptr; }
  /// Whether the host must know how a step ended before it takes the next.
  [[nodiscard]] bool is_synchronous() const { return job_.kernels->memory() == Memory::host || ranks() != nullptr; }

  Job& job_;
  Whole whole_;
  Buffer state_;
  Buffer constants_;
  std::uint64_t* totals_ = nullptr;  ///< of all the ranks
  Progress progress_;                ///< as the host last saw it
  bool may_move_any_ = false;        ///< whatever the assigner has marked as touched
  std::optional<SumExchange> exchange_;
  std::unique_ptr<Assigner> assigner_;
  std::string strategy_;
};

}  // namespace kmbench::engine
