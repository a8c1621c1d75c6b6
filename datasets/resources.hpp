// What this process may use of the host.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace kmbench::data {

/// The tightest limits of a process's control groups and their ancestors, in either version of the interface.
struct GroupLimits {
  std::optional<double> cpus;
  std::optional<std::size_t> free_bytes;
};
/// `root` stands for "/".
GroupLimits group_limits(const std::filesystem::path& root = "/");

/// The CPUs in the affinity mask, or fewer under a control group's quota.
int usable_threads();

/// Memory that can be had without swapping or passing a control group's limit or `ulimit`'s.
std::size_t usable_bytes();

/// The rest of the first line that starts with `key`, less the punctuation after the key.
std::string line_after(const std::filesystem::path& file, std::string_view key);

}  // namespace kmbench::data
