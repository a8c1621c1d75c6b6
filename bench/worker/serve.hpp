// The worker's side of the protocol, for the implementations in this program's registry.
#pragma once

#include <string_view>

#include "bench/worker/protocol.hpp"

namespace kmbench::bench {

/// Never throws: a failure is a reply.
Reply answer(std::string_view implementation, const Request& request);

/// Answers the lines of standard input until it ends. Returns the exit status.
int serve(std::string_view implementation);

}  // namespace kmbench::bench
