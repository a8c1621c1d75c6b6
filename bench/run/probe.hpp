// The probe: a small untimed job on which a skipped round or a skipped point moves the centres far beyond what low
// precision does. Inertia alone cannot tell an honest run from a lazy one.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "bench/run/worker.hpp"

namespace kmbench::bench {

inline constexpr Shape probe_shape{.n = 10'007, .d = 2, .k = 3, .type = Element::float32, .threads = 2};
inline constexpr int probe_rounds = 4;

/// Probes each worker once for each width and element type, since those choose an implementation's code path.
class Prober {
 public:
  explicit Prober(data::fs::path scratch) : scratch_(std::move(scratch)) {}

  /// Not ok if the worker broke down. Otherwise the reason says why it failed the probe, and is empty if it passed.
  Reply probe(Worker& worker, Shape shape);
  /// The same with no job in view: on two columns of float32, or of bytes if it takes no floats.
  Reply probe(Worker& worker);

 private:
  data::fs::path scratch_;
  std::map<std::tuple<const Worker*, std::size_t, Element>, std::string> faults_;
};

}  // namespace kmbench::bench
