#include <fmt/core.h>
#include <unistd.h>

#include "bench/run/process.hpp"
#include "cli/commands.hpp"
#include "datasets/files.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {

int report_command(const Strings& options, const Strings& folders) {
  Strings command = options;
  command.insert(command.begin(), data::fs::read_symlink("/proc/self/exe").replace_filename("kmbench-report"));
  command.emplace_back("--");
  command.insert(command.end(), folders.begin(), folders.end());
  execv(command.front().c_str(), pointers_to(command).data());
  throw InputError(fmt::format("cannot start {}: {}; build or install it too", command.front(), data::system_reason()));
}

}  // namespace kmbench::bench
