// How long other processes kept a worker off its cores, from the scheduler's own accounts.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <map>
#include <span>

namespace kmbench::bench {

/// Running totals, in seconds.
struct CoreUse {
  int cores = 0;                    ///< that this process and its workers may use
  double idle = 0;                  ///< of those cores
  double running = 0;               ///< of all the worker's threads
  std::map<pid_t, double> waiting;  ///< for each living thread: ready to run, with no core
};

CoreUse core_use(std::span<const pid_t> processes);

/// Over one or more stretches of wall time.
struct Contention {
  double seconds = 0;
  double waited = 0;  ///< by the thread that waited longest in each stretch
  double others = 0;  ///< the cores' time that was neither idle nor the worker's

  Contention() = default;
  Contention(const CoreUse& before, const CoreUse& after, double wall_seconds);
  Contention& operator+=(const Contention& more);

  /// A thread can also wait behind the worker's own, so only as much counts as others ran.
  [[nodiscard]] double share_kept_off() const { return std::min(waited, others) / seconds; }
};

}  // namespace kmbench::bench
