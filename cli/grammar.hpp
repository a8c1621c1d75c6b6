// What the subcommands' grammars share. CLI11 is slow to compile, so few files include this.
#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <functional>
#include <string>

#include "bench/machine/host.hpp"
#include "cli/thread_limit.hpp"
#include "cli/whole_number.hpp"

namespace kmbench::bench {

/// Runs a subcommand once its options are parsed, and returns the exit status.
using Action = std::function<int()>;

/// CLI11 would read "-1" as a huge unsigned number, and "010" as octal, and would refuse "1e6".
inline CLI::Validator whole(long long low, long long high = 0x7fffffff) {
  const auto check = [=](std::string& text) {
    const std::optional<long long> number = whole_number(text);
    if (!number || *number < low || *number > high) {
      return fmt::format("\"{}\" is not a whole number from {} to {}", text, low, high);
    }
    text = std::to_string(*number);
    return std::string();
  };
  return {check, ""};
}

template <class T>
CLI::Option* add_whole(CLI::App& command, const std::string& name, T& value, const std::string& help, long long low,
                       long long high = 0x7fffffff) {
  return command.add_option(name, value, help)->transform(whole(low, high))->type_name("N");
}

/// One argument with commas, so that it does not swallow the names that follow.
inline CLI::Option* as_list(CLI::Option* option, const std::string& shape) {
  return option->delimiter(',')->allow_extra_args(false)->type_name(shape);
}

inline void add_threads(CLI::App& command, int& threads) {
  threads = usable_threads();
  add_whole(command, "--threads", threads, "CPU threads (default: all that this process may use)", 1, 4096)
      ->check([](const std::string& text) { return why_too_many_threads(std::stoi(text)); });
}

}  // namespace kmbench::bench
