// The search for a start: passes in mini-batches, which also move centres to where they are worth more.
#pragma once

#include <functional>

#include "library/core/random.hpp"
#include "library/kmeans/job_rows.hpp"
#include "library/kmeans/search/state.hpp"

namespace kmbench::engine {

namespace search {
/// With fewer, a list would save a GPU little, and a row's near centres would too often share a class.
inline constexpr std::size_t fewest_listed_centres = 4096;
/// A row needs a second nearest centre, and its products must fit 32 bits.
constexpr bool can_take(std::size_t d, std::size_t k) { return k >= 2 && d <= int8::most_columns; }
/// Of a pass: as many as are wanted, if each then has two rows for a centre, and none has too many.
constexpr std::size_t steps_for(std::size_t n, std::size_t k, std::size_t wanted) {
  return std::max(std::min(n / (2 * k), wanted), n / most_step_rows + 1);
}
}  // namespace search

struct Searched {
  Buffer centres;  ///< in the backend's memory; of no use unless the outcome is resolved
  search::Outcome outcome{};
};

/// From k rows of the whole table. It calls `between_passes`, which may throw, as it goes.
Searched search_centres(JobRows& rows, std::span<const std::size_t> seeds, int passes, std::string_view strategy,
                        Random& random, const std::function<void()>& between_passes);

}  // namespace kmbench::engine
