// `fit --impl tuned-mpi`: each rank that the launcher starts becomes kmbench-mpi, so that kmbench itself needs no MPI.
#pragma once

#include <string_view>

#include "cli/apply/commands.hpp"

namespace kmbench::bench {

/// Replaces this process with `kmbench-mpi fit REQUEST`. Throws InputError if it cannot.
[[noreturn]] void hand_over_to_mpi(const FitRequest& request);

FitRequest parse_handover(std::string_view text);

}  // namespace kmbench::bench
