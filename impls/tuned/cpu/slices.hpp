// Sharing work among OpenMP's threads.
#pragma once

#include <algorithm>
#include <cstddef>

namespace kmbench::tuned::cpu {

/// As many of `threads` as have `grain` units of work each: waking a thread costs more than a small task.
inline int team_size(int threads, std::size_t work, std::size_t grain) {
  return static_cast<int>(std::clamp<std::size_t>(work / grain, 1, static_cast<std::size_t>(threads)));
}

/// Calls body(part, first, last) for each of `parts` even slices of [0, n), in parallel.
template <class Body>
void for_slices(int parts, std::size_t n, const Body& body) {
  const auto count = static_cast<std::size_t>(parts);
#pragma omp parallel for num_threads(parts) if (parts > 1)
  for (std::size_t part = 0; part < count; ++part) body(part, n * part / count, n * (part + 1) / count);
}

}  // namespace kmbench::tuned::cpu
