#include "library/core/resources.hpp"

#include <omp.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>
#include <thread>

namespace kmbench {
namespace {

namespace fs = std::filesystem;

/// Nothing for "max", -1 or a missing file.
std::optional<double> number_after(const fs::path& file, std::string_view key = "", int position = 0) {
  std::istringstream words(line_after(file, key));
  double number = -1;
  for (int word = 0; word <= position; ++word) words >> number;
  return words && number >= 0 ? std::optional(number) : std::nullopt;
}

template <class T>
void lower(std::optional<T>& limit, T to) {
  limit = std::min(limit.value_or(to), to);
}

void tighten(GroupLimits& limits, const fs::path& group, bool unified) {
  const auto quota = number_after(group / (unified ? "cpu.max" : "cpu.cfs_quota_us"));
  const auto period = unified ? number_after(group / "cpu.max", "", 1) : number_after(group / "cpu.cfs_period_us");
  if (quota && period) lower(limits.cpus, *quota / *period);

  const auto limit = number_after(group / (unified ? "memory.max" : "memory.limit_in_bytes"));
  if (!limit || *limit > 0x1p62) return;
  lower(limits.bytes, static_cast<std::size_t>(*limit));
  // The kernel drops cached files before it refuses memory.
  const std::string prefix = unified ? "" : "total_";
  const double cached = number_after(group / "memory.stat", prefix + "inactive_file").value_or(0) +
                        number_after(group / "memory.stat", prefix + "active_file").value_or(0);
  const double used = number_after(group / (unified ? "memory.current" : "memory.usage_in_bytes")).value_or(0);
  lower(limits.free_bytes, static_cast<std::size_t>(std::clamp(*limit - used + cached, 0.0, *limit)));
}

const GroupLimits& first_limits() {
  static const GroupLimits limits = group_limits();
  return limits;
}

/// Rounded down: a thread beyond the quota would be throttled, and the others would wait for it.
int within_quota(int threads) {
  return std::max(1, static_cast<int>(std::min<double>(threads, first_limits().cpus.value_or(threads))));
}

/// The count that OpenMP took from the host, or 0 if it took OMP_NUM_THREADS.
int openmp_threads_of_host() {
  int threads = omp_get_num_procs();
  try {
    // A new thread has that count, whatever omp_set_num_threads has told this one.
    std::thread([&] { threads = omp_get_max_threads(); }).join();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the number of processors is the usual count
  }
  const char* chosen = std::getenv("OMP_NUM_THREADS");
  return chosen != nullptr && std::strtol(chosen, nullptr, 10) == threads ? 0 : threads;
}

}  // namespace

std::string line_after(const fs::path& file, std::string_view key) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(key)) return line.substr(std::min(line.size(), line.find_first_not_of(" \t:", key.size())));
  }
  return {};
}

GroupLimits group_limits(const fs::path& root) {
  GroupLimits limits;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    fs::path group = root / "sys/fs/cgroup" / controllers;
    tighten(limits, group, controllers.empty());
    for (const fs::path& step : fs::path(line.substr(second + 1)).relative_path()) {
      tighten(limits, group /= step, controllers.empty());
    }
  }
  return limits;
}

int usable_threads() {
  cpu_set_t mask;
  const bool known = sched_getaffinity(0, sizeof mask, &mask) == 0;
  return within_quota(known ? CPU_COUNT(&mask) : static_cast<int>(std::thread::hardware_concurrency()));
}

int default_threads() {
  if (omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  const int threads = omp_get_max_threads();
  const int allowed = within_quota(threads);
  if (allowed == threads) return threads;
  static const int of_host = openmp_threads_of_host();
  return threads == of_host ? allowed : threads;
}

std::size_t total_bytes() {
  static const auto machine = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(machine, first_limits().bytes.value_or(machine));
}

std::size_t usable_bytes() {
  const auto kilobytes = number_after("/proc/meminfo", "MemAvailable");
  std::size_t available = kilobytes ? static_cast<std::size_t>(*kilobytes) * 1024 : SIZE_MAX;
  for (const auto& [resource, key] : {std::pair(RLIMIT_AS, "VmSize"), std::pair(RLIMIT_DATA, "VmData")}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    const auto used = static_cast<rlim_t>(number_after("/proc/self/status", key).value_or(0)) * 1024;
    available = std::min<std::size_t>(available, limit.rlim_cur - std::min(limit.rlim_cur, used));
  }
  return std::min(available, group_limits().free_bytes.value_or(available));
}

}  // namespace kmbench
