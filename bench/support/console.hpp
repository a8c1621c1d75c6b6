// What the commands say on standard error.
#pragma once

#include <span>
#include <string>
#include <thread>

#include "datasets/read.hpp"

namespace kmbench::bench {

/// On the main thread.
void print_notices(std::span<const std::string> notices);
std::span<const std::string> printed_notices();

/// While it lives, says what is going on and for how long, once that is two seconds: in one changing line on a
/// terminal, and in a line every ten seconds elsewhere.
[[nodiscard]] std::jthread show_progress(std::string doing);

/// Reads a user's table with progress, and prints its notices.
data::NamedTable read_input(const std::string& file, const data::ReadOptions& options);

}  // namespace kmbench::bench
