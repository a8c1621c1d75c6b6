#include "bench/compare/cores.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>

#include "datasets/files.hpp"

namespace kmbench::bench {

void share_cores(int count) {
  cpu_set_t allowed{};
  cpu_set_t chosen{};
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    // The scheduler has just found this process a CPU with room, so that one comes first.
    const int first = std::max(sched_getcpu(), 0);
    for (int step = 0; step < CPU_SETSIZE && CPU_COUNT(&chosen) < count; ++step) {
      const int cpu = (first + step) % CPU_SETSIZE;
      if (CPU_ISSET(cpu, &allowed)) CPU_SET(cpu, &chosen);
    }
    if (sched_setaffinity(0, sizeof chosen, &chosen) == 0) return;
  }
  fmt::print(stderr, "Note: the workers may run on different CPUs: {}\n", data::system_reason());
}

}  // namespace kmbench::bench
