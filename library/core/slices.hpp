// Sharing a loop among threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <vector>

#include "library/core/stop.hpp"
#include "library/core/threads.hpp"

namespace kmbench {

/// How many threads share a loop.
struct Team {
  std::size_t parts;

  explicit Team(int threads) : parts(static_cast<std::size_t>(threads)) {}
  /// As many parts as have `grain` units of work each: handing one out costs more than a small task.
  Team(int threads, std::size_t work, std::size_t grain)
      : parts(std::clamp<std::size_t>(work / grain, 1, static_cast<std::size_t>(std::max(threads, 1)))) {}
};

/// Calls body(part, first, last) for each of the team's even slices of [0, n), in parallel.
template <class Body>
void for_slices(const Team& team, std::size_t n, const Body& body) {
  // With a single call of the body, the compiler inlines into it what it would not into two copies.
  const auto slice = [&](std::size_t part)
                         __attribute__((noinline)) { body(part, n * part / team.parts, n * (part + 1) / team.parts); };
  if (team.parts == 1) return slice(0);
  run_parts(
      team.parts, [](const void* call, std::size_t part) { (*static_cast<decltype(&slice)>(call))(part); }, &slice);
}

/// The same for a pass over n rows of d values that can be cancelled. The body may get a slice in several stretches.
template <class Body>
void for_row_slices(const Team& team, std::size_t n, std::size_t d, const Body& body) {
  for_slices(team, n, [&](std::size_t part, std::size_t begin, std::size_t end) {
    for_checked_rows(begin, end, d, [&](std::size_t first, std::size_t last) { body(part, first, last); });
  });
}

/// Calls body(part, piece) for each of [0, pieces), where they differ in cost. A thread starts on its own slice, which
/// its cache may hold from the last time, and then helps with the others'.
template <class Body>
void for_pieces(const Team& team, std::size_t pieces, const Body& body) {
  struct alignas(64) Queue {
    std::atomic<std::size_t> next;
    std::size_t end = 0;
  };
  std::vector<Queue> queues(team.parts);
  for (std::size_t part = 0; part < team.parts; ++part) {
    queues[part].next.store(pieces * part / team.parts, std::memory_order_relaxed);
    queues[part].end = pieces * (part + 1) / team.parts;
  }
  const bool stoppable = StopCheck::current() != nullptr;
  for_slices(team, pieces, [&](std::size_t part, std::size_t /*first*/, std::size_t /*last*/) {
    for (std::size_t step = 0; step < team.parts; ++step) {
      Queue& queue = queues[(part + step) % team.parts];
      while (queue.next < queue.end) {
        if (stoppable) check_stop();
        if (const std::size_t piece = queue.next++; piece < queue.end) body(part, piece);
      }
    }
  });
}

}  // namespace kmbench
