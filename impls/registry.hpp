// What the command needs of the registry, beside kmbench/registry.hpp.
#pragma once

#include "kmbench/context.hpp"
#include "kmbench/fit.hpp"
#include "kmbench/registry.hpp"

namespace kmbench {

/// Where the engine works when it stands behind this implementation.
inline Backend backend_of(const Implementation& implementation) {
  return implementation.device().status().hardware == Hardware::gpu ? Backend::cuda : Backend::cpu;
}

/// `run` for a job that is known to be valid. Returns the strategy that was used, if the implementation names one.
std::string run_validated(const Implementation& implementation, const KMeansJob& job, KMeansAnswer& answer);

/// `fit`, with the engine's starts and that implementation's rounds.
Fit fit_by(const Implementation& implementation, const Points& points, const FitOptions& options);

}  // namespace kmbench
