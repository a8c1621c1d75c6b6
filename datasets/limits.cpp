#include "datasets/limits.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "kmbench/error.hpp"
#include "kmbench/points.hpp"

namespace kmbench::data {
namespace {

namespace fs = std::filesystem;

/// The number after the word `key` in one of the kernel's files; with no key, the number that the file starts with.
std::optional<std::size_t> number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) continue;
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

std::size_t left_of(std::size_t limit, std::size_t used) { return limit - std::min(limit, used); }

/// Cached files count as used in a control group, but are given up on demand; so only anonymous memory is taken off.
std::size_t left_in_group(const fs::path& folder, const char* limit, std::string_view used) {
  return left_of(number_in(folder / limit).value_or(SIZE_MAX), number_in(folder / "memory.stat", used).value_or(0));
}

std::size_t left_in_groups() {
  const fs::path root = "/sys/fs/cgroup";
  std::size_t left = left_in_group(root / "memory", "memory.limit_in_bytes", "total_rss");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    fs::path folder = root;
    for (const fs::path& part : fs::path(line.substr(3))) {
      folder /= part.relative_path();
      left = std::min(left, left_in_group(folder, "memory.max", "anon"));
    }
  }
  return left;
}

std::string in_words(double bytes) {
  return bytes < 1e9 ? fmt::format("{:.0f} MB", bytes / 1e6) : fmt::format("{:.1f} GB", bytes / 1e9);
}

}  // namespace

std::size_t memory_left() {
  std::size_t left = left_in_groups();
  if (const auto kilobytes = number_in("/proc/meminfo", "MemAvailable:")) left = std::min(left, *kilobytes * 1024);
  for (const auto& [resource, key] : {std::pair(RLIMIT_AS, "VmSize:"), std::pair(RLIMIT_DATA, "VmData:")}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    left = std::min(left, left_of(limit.rlim_cur, number_in("/proc/self/status", key).value_or(0) * 1024));
  }
  return left;
}

void require_memory(double bytes, std::string_view what) {
  if (bytes < 16e6) return;  // asking costs more than so small an allocation
  const auto left = static_cast<double>(memory_left());
  if (bytes <= left) return;
  throw InputError(fmt::format("{} needs {} of memory, and {} is free; use less data or a larger machine", what,
                               in_words(bytes), in_words(left)));
}

void require_shape(std::size_t n, std::size_t d) {
  if (n > max_points) throw InputError(fmt::format("it has {} points, and the limit is {}", n, max_points));
  if (d > max_columns) {
    throw InputError(fmt::format("it has {} columns, and the limit is {}; a point is a row", d, max_columns));
  }
}

}  // namespace kmbench::data
