#include "bench/run/contention.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace kmbench::bench {
namespace {

CoreUse idle_cores() {
  CoreUse use;
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::ifstream lines("/proc/stat");
  std::string line;
  std::getline(lines, line);  // the sum of all cores
  while (std::getline(lines, line) && line.starts_with("cpu")) {
    int core = 0;
    std::array<double, 5> ticks{};  // user, nice, system, idle, waiting for a disk
    std::istringstream words(line.substr(3));
    words >> core;
    for (double& count : ticks) words >> count;
    if (!CPU_ISSET(core, &allowed)) continue;
    ++use.cores;
    use.idle += (ticks[3] + ticks[4]) / static_cast<double>(sysconf(_SC_CLK_TCK));
  }
  return use;
}

}  // namespace

CoreUse core_use(std::span<const pid_t> processes) {
  namespace fs = std::filesystem;
  CoreUse use = idle_cores();
  for (const pid_t process : processes) {
    clockid_t clock{};
    timespec time{};
    if (clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &time) == 0)
      use.running += static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
    std::error_code error;
    for (fs::directory_iterator thread(fmt::format("/proc/{}/task", process), error);
         !error && thread != fs::directory_iterator(); thread.increment(error)) {
      double ran = 0;
      double waited = 0;
      if (std::ifstream(thread->path() / "schedstat") >> ran >> waited)
        use.waiting[std::stoi(thread->path().filename())] = 1e-9 * waited;
    }
  }
  return use;
}

Contention::Contention(const CoreUse& before, const CoreUse& after, double wall_seconds)
    : seconds(wall_seconds),
      others(after.cores * wall_seconds - (after.idle - before.idle) - (after.running - before.running)) {
  for (const auto& [thread, total] : after.waiting) {
    const auto earlier = before.waiting.find(thread);
    waited = std::max(waited, total - (earlier != before.waiting.end() ? earlier->second : 0));
  }
}

Contention& Contention::operator+=(const Contention& more) {
  seconds += more.seconds;
  waited += more.waited;
  others += more.others;
  return *this;
}

}  // namespace kmbench::bench
