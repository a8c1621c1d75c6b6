// `threads`: Mohammadi's Code 2, which starts one operating-system thread for each point and then joins them all.
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <system_error>
#include <thread>
#include <vector>

#include "impls/mohammadi/search.hpp"
#include "kmbench/error.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::mohammadi {
namespace {

void search(const NearestJob& job, NearestAnswer& answer) {
  std::vector<std::jthread> threads;  // a std::thread that also joins if starting a later one throws
  threads.reserve(job.points.n);
  try {
    for (std::uint32_t i = 0; i < job.points.n; ++i)
      threads.emplace_back([&, i] { search_one(job.points, i, answer); });
  } catch (const std::system_error& error) {
    throw Declined(fmt::format("it needs a thread for each of the {} points, and the system refused after {}: {}",
                               job.points.n, threads.size(), error.what()));
  }
}

/// A quarter of the system's limits: taking all the threads that there are would stop everything else on the machine.
std::size_t most_threads() {
  rlimit processes{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NPROC, &processes);
  std::size_t most = processes.rlim_cur;
  for (const char* path : {"/proc/sys/kernel/threads-max", "/proc/sys/kernel/pid_max", "/proc/sys/vm/max_map_count",
                           "/sys/fs/cgroup/pids.max"}) {
    if (std::size_t value = 0; std::ifstream(path) >> value) most = std::min(most, value);
  }
  return most / 4;
}

Needs needs(const Shape& shape) {
  constexpr std::size_t touched_per_thread = 0x8000;
  if (const std::size_t most = most_threads(); shape.n > most) {
    return {fmt::format("it needs a thread for each point, and this system can spare {}", most)};
  }
  return {.host_bytes = shape.n * touched_per_thread, .work = all_pairs(shape).work};
}

const Registration registration({
    .name = "threads",
    .source = "Mohammadi",
    .summary = "one operating-system thread for each point",
    .precision = Precision::float32,
    .needs = needs,
    .make = nearest_function<search>,
});

}  // namespace
}  // namespace kmbench::mohammadi
