#include "bench/support/outputs.hpp"

#include <fmt/core.h>

#include <set>

#include "datasets/read.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

/// A pipe or a terminal holds nothing that could be lost.
bool is_stored(const std::string& output) {
  std::error_code ignored;
  return !output.empty() && !data::fs::is_other(output, ignored);
}

}  // namespace

void require_apart(const Strings& inputs, const Strings& outputs) {
  std::set<data::fs::path> seen;
  for (const std::string& output : outputs) {
    if (output == "-") throw InputError("an output needs a file's name; for standard output, write to /dev/stdout");
    if (!is_stored(output)) continue;
    std::error_code ignored;
    for (const std::string& input : inputs) {
      if (!data::fs::equivalent(output, input == "-" ? "/dev/stdin" : input, ignored)) continue;
      throw InputError(fmt::format("{} is the input{}, and an output would replace it; choose another place for that",
                                   output, input == output ? "" : " that is read as " + data::display_name(input)));
    }
    if (!seen.insert(data::fs::weakly_canonical(data::fs::absolute(output), ignored)).second)
      throw InputError(
          fmt::format("{} is named for two outputs, and one would replace the other; give each its own file", output));
  }
}

void check_outputs(const Strings& inputs, const Strings& outputs) {
  require_apart(inputs, outputs);
  for (const std::string& output : outputs) {
    // Opening a pipe would wait for its reader, and closing it would end the reader's input.
    if (is_stored(output)) const data::AtomicFile trial(output);
  }
}

void Outputs::commit() {
  for (const data::AtomicFile& file : files_) file.sync();
  for (data::AtomicFile& file : files_) file.commit();
}

}  // namespace kmbench::bench
