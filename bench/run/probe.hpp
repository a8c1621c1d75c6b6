// The probe: an untimed job on which a skipped round or a skipped point moves the centres far beyond what low precision
// does. Inertia alone cannot tell an honest run from a lazy one.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "bench/run/worker.hpp"

namespace kmbench::bench {

/// The fewest rows that a probe has, and the most rounds.
inline constexpr std::size_t probe_rows = 10'007;
inline constexpr int probe_rounds = 24;

/// Probes each worker once for each size, element type and round limit, since those choose its code path.
class Prober {
 public:
  explicit Prober(data::fs::path scratch) : scratch_(std::move(scratch)) {}

  /// With a job as like this one as a probe can be. Not ok if the worker broke down. Otherwise the reason says why it
  /// failed the probe, and is empty if it passed.
  Reply probe(Worker& worker, Shape shape, int max_iter);
  /// The same with no job in view: on two columns of float32, or of bytes if it takes no floats. One that declines so
  /// many rows or rounds gets the fewest.
  Reply probe(Worker& worker, std::size_t rows);

 private:
  data::fs::path scratch_;
  std::map<std::tuple<const Worker*, std::size_t, std::size_t, Element, int>, std::string> faults_;
};

}  // namespace kmbench::bench
