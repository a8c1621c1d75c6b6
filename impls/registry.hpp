#pragma once

#include "kmbench/registry.hpp"

namespace kmbench {

/// `run` for a job that is known to be valid. Returns the strategy that was used, if the implementation names one.
std::string run_validated(const Implementation& implementation, const KMeansJob& job, KMeansAnswer& answer);

}  // namespace kmbench
