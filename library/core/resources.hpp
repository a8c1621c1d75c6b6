// What this process may use of the host, which in a container is less than the host has.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace kmbench {

/// The tightest limits of a process's control groups and their ancestors, in either version of the interface.
struct GroupLimits {
  std::optional<double> cpus;
  std::optional<std::size_t> bytes;
  std::optional<std::size_t> free_bytes;
};
/// `root` stands for "/".
GroupLimits group_limits(const std::filesystem::path& root = "/");

/// The CPUs in the affinity mask, or fewer under a control group's quota.
int usable_threads();

/// As many as OpenMP would take. A control group's quota lowers that, unless the user has chosen OpenMP's count.
/// The quota is read once.
int default_threads();

/// The machine's memory, or a control group's limit if that is less. It is read once.
std::size_t total_bytes();

/// Memory that can be had now without swapping or passing a control group's limit or `ulimit`'s.
std::size_t usable_bytes();

/// The rest of the first line that starts with `key`, less the punctuation after the key.
std::string line_after(const std::filesystem::path& file, std::string_view key);

}  // namespace kmbench
