#include "cli/apply/outputs.hpp"

#include <fmt/core.h>

#include <set>

#include "kmbench/error.hpp"

namespace kmbench::bench {

namespace fs = std::filesystem;

void check_outputs(const std::string& input, const Strings& outputs) {
  std::set<fs::path> seen;
  for (const std::string& output : outputs) {
    std::error_code ignored;
    if (output == "-") throw InputError("an output needs a file's name; for standard output, write to /dev/stdout");
    // Opening a pipe would wait for its reader, and closing it would end the reader's input.
    if (output.empty() || fs::is_other(output, ignored)) continue;
    if (fs::equivalent(output, input, ignored)) {
      throw InputError(fmt::format("{} is the input, and would be lost; choose another name for the output", output));
    }
    const data::AtomicFile trial(output);
    if (!seen.insert(fs::weakly_canonical(fs::absolute(output))).second) {
      throw InputError(fmt::format("{} is named for two outputs; give each its own file", output));
    }
  }
}

void Outputs::commit() {
  for (const data::AtomicFile& file : files_) file.sync();
  for (data::AtomicFile& file : files_) file.commit();
}

}  // namespace kmbench::bench
