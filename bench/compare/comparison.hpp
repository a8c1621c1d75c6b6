// Two sets of results, row against row.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bench/record/results.hpp"

namespace kmbench::bench {

struct CompareOptions {
  std::filesystem::path before;  ///< a results file or folder
  std::filesystem::path after;   ///< empty with `pair`
  Strings pair;                  ///< two implementations within `before`, the old one first
  Strings implementations;       ///< none means all
  std::string phase = "total";
  double threshold = 10;  ///< per cent
  bool any_hardware = false;
  std::filesystem::path markdown;
};

/// What became of a row, the worst first.
enum class Fate : std::uint8_t {
  broken,     ///< wrong, crashed or timed out, as it had not before
  vanished,   ///< measured before, and now missing or skipped
  worse,      ///< its verdict fell, or its inertia rose clearly
  slower,     ///< past the threshold, and significant
  undecided,  ///< past the threshold, with too few samples for any test
  noisy,      ///< not shown to be slower, but its interval reaches past the threshold
  still_broken,
  untested,  ///< within the threshold, with too few samples for any test
  dropped,   ///< measured before, and now dropped for time by its experiment
  faster,
  added,
  same,
};

struct Change {
  std::string experiment;
  Fields job;
  std::string label;
  Fate fate = Fate::same;
  std::optional<double> before;  ///< median seconds
  std::optional<double> after;
  std::optional<Estimate> ratio;  ///< of the new time over the old
  Strings remarks;
};

struct Comparison {
  std::vector<Change> changes;
  Strings notices;
  std::string obstacle;  ///< why the two could not be compared; empty when they could

  [[nodiscard]] std::size_t count(Fate fate) const {
    return static_cast<std::size_t>(std::ranges::count(changes, fate, &Change::fate));
  }
};

/// Throws InputError for bad options, and for files that cannot be read.
Comparison compare(const CompareOptions& options);

}  // namespace kmbench::bench
