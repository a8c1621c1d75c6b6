// The subcommands, once their options are parsed. Each returns the exit status.
#pragma once

#include "bench/plan/plan.hpp"

namespace kmbench::bench {

namespace exit_status {
inline constexpr int fine = 0;
inline constexpr int regression = 1;
inline constexpr int bad_input = 2;
inline constexpr int failure = 3;
inline constexpr int interrupted = 130;
}  // namespace exit_status

struct CompareOptions;

int compare_command(const CompareOptions& options);
int list_command(bool json);
/// Replaces this process with the report's Python, which also does `history`.
int report_command(const Strings& options, const Strings& folders);
int run_command(const RunOptions& options);

}  // namespace kmbench::bench
