// What these commands say on standard error.
#pragma once

#include <span>
#include <string>
#include <thread>

namespace kmbench::bench {

void print_notices(std::span<const std::string> notices);

/// While it lives, says what is going on and for how long, once that is two seconds: in one changing line on a
/// terminal, and in a line every ten seconds elsewhere.
[[nodiscard]] std::jthread show_progress(std::string doing);

}  // namespace kmbench::bench
