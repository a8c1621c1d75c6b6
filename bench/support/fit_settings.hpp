// What a case adds to a job when it times a whole fit, with its start, or a whole call of a library.
#pragma once

#include <cstddef>
#include <cstdint>

#include "bench/support/names.hpp"

namespace kmbench::bench {

enum class FitScope : std::uint8_t {
  rounds,    ///< not a whole fit: the rounds from a given start
  seeded,    ///< the worker chooses its own start, and makes up to `max_iter` rounds
  defaults,  ///< it also stops by its own default rule
};
template <>
inline constexpr Words<3> words<FitScope>{"rounds", "seeded", "defaults"};

/// A whole call of a library, timed alone, on data that is already where the library wants it.
enum class Call : std::uint8_t { none, fit, predict, transform, kneighbors };
template <>
inline constexpr Words<5> words<Call>{"none", "fit", "predict", "transform", "kneighbors"};

/// Whether it applies centres that a model already has.
inline bool applies_centres(Call call) { return call == Call::predict || call == Call::transform; }

struct FitSettings {
  FitScope fit = FitScope::rounds;
  /// The points are so many problems of n / batch rows each, one after another.
  std::size_t batch = 1;
  /// Of the worker's device, in MiB; 0 is none.
  std::size_t memory_limit = 0;
  /// A search has this setting too, so `for_each_fit_setting` leaves it out.
  Call call = Call::none;
  /// Of the engine's search for a start; 0 is its usual number.
  std::size_t passes = 0;
  /// Of the clusters; 0 is no bound.
  std::size_t size_min = 0;
  std::size_t size_max = 0;
  /// The worker holds the points as sparse rows.
  bool sparse = false;

  [[nodiscard]] bool is_whole_fit() const { return fit != FitScope::rounds; }
  [[nodiscard]] bool bounds_sizes() const { return size_min > 0 || size_max > 0; }
};

/// Calls f(name, member...) for each setting. A worker gets one that is not at its default only if it `supports` it.
template <class F, class... Holders>
void for_each_fit_setting(const F& f, Holders&... holders) {
  f("fit", holders.fit...);
  f("batch", holders.batch...);
  f("memory_limit", holders.memory_limit...);
  f("passes", holders.passes...);
  f("size_min", holders.size_min...);
  f("size_max", holders.size_max...);
  f("sparse", holders.sparse...);
}

}  // namespace kmbench::bench
