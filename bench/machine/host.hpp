// What this process may use of the host, and what the host is.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

namespace kmbench::bench {

/// The tightest limits of a process's control groups and their ancestors, in either version of the interface.
struct GroupLimits {
  std::optional<double> cpus;
  std::optional<std::size_t> free_bytes;
};
/// `root` stands for "/".
GroupLimits group_limits(const std::filesystem::path& root = "/");

/// The CPUs in the affinity mask, or fewer under a control group's quota.
int usable_threads();

/// Memory that can be had without swapping or passing a control group's limit.
std::size_t usable_bytes();

std::string cpu_model();
std::string system_name();

}  // namespace kmbench::bench
