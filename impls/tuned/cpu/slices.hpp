// Sharing work among OpenMP's threads. OpenMP starts and ends threads whenever a team's size differs from the last
// one's, which costs more than a small job. So every parallel step of a job takes all the job's threads, or only one.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <vector>

namespace kmbench::tuned::cpu {

/// Threads, of which the first `parts` have work.
struct Team {
  int threads;
  std::size_t parts;

  explicit Team(int all) : threads(all), parts(static_cast<std::size_t>(all)) {}
  /// As many parts as have `grain` units of work each: handing one out costs more than a small task.
  Team(int all, std::size_t work, std::size_t grain)
      : threads(all), parts(std::clamp<std::size_t>(work / grain, 1, static_cast<std::size_t>(all))) {}
};

/// Calls body(part, first, last) for each of the team's even slices of [0, n), in parallel.
template <class Body>
void for_slices(const Team& team, std::size_t n, const Body& body) {
  // With a single call of the body, the compiler inlines into it what it would not into two copies.
  const auto slice = [&](std::size_t part)
                         __attribute__((noinline)) { body(part, n * part / team.parts, n * (part + 1) / team.parts); };
  // Even a team of one costs OpenMP a system call.
  if (team.parts == 1) return slice(0);
#pragma omp parallel for num_threads(team.threads)
  for (std::size_t part = 0; part < team.parts; ++part) slice(part);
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
  for_slices(team, pieces, [&](std::size_t part, std::size_t /*first*/, std::size_t /*last*/) {
    for (std::size_t step = 0; step < team.parts; ++step) {
      Queue& queue = queues[(part + step) % team.parts];
      while (queue.next < queue.end) {
        if (const std::size_t piece = queue.next++; piece < queue.end) body(part, piece);
      }
    }
  });
}

}  // namespace kmbench::tuned::cpu
