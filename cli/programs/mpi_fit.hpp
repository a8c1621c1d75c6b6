#pragma once

#include "cli/apply/commands.hpp"

namespace kmbench::bench {

/// `fit` on every rank at once. Each reads only its own rows of a .npy file; rank 0 also chooses the start and reports.
/// It samples a plain table where it lies, and copies one that needs converting. Throws InputError.
void fit_across_ranks(const FitRequest& request);

}  // namespace kmbench::bench
