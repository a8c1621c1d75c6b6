#include "bench/machine/host.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

namespace kmbench::bench {

std::size_t cache_sweep_bytes() {
  return static_cast<std::size_t>(std::max(2 * sysconf(_SC_LEVEL3_CACHE_SIZE), 256L << 20));
}

std::string cpu_model() {
  const auto field = [](std::string_view key) { return line_after("/proc/cpuinfo", key); };
  if (std::string name = field("model name"); !name.empty() && name != "unknown") return name;
  if (field("vendor_id").empty())
    return fmt::format("implementer {} part {}", field("CPU implementer"), field("CPU part"));
  return fmt::format("{} family {} model {}", field("vendor_id"), field("cpu family"), field("model\t"));
}

std::string system_name() {
  utsname names{};
  uname(&names);
  return fmt::format("{} {} {}", std::data(names.sysname), std::data(names.release), std::data(names.machine));
}

}  // namespace kmbench::bench
