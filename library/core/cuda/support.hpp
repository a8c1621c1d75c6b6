// Whether a build's CUDA code can run on a card. It needs none of CUDA's headers.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

namespace kmbench::cuda {

/// Architectures are as in sm_90, and versions as CUDA gives them: 12040 is 12.4.
struct CudaBuild {
  std::vector<int> machine_code;
  std::vector<int> ptx;  ///< both are empty in a build for "all"
  int version = 0;
};

/// The reason and the remedy; empty if the card can run the build.
inline std::string why_unsupported(const CudaBuild& build, int architecture, int driver_version) {
  const auto older = [=](int built) { return built <= architecture; };
  const auto same_family = [=](int built) { return older(built) && built / 10 == architecture / 10; };
  if (architecture < 75) {
    return fmt::format("the GPU has compute capability {}.{}, and kmbench's CUDA code needs 7.5 or later",
                       architecture / 10, architecture % 10);
  }
  if (std::ranges::any_of(build.machine_code, same_family) || (build.machine_code.empty() && build.ptx.empty()))
    return {};
  const std::string rebuild = fmt::format("run `make clean`, then `CUDAARCHS={} make`", architecture);
  if (std::ranges::none_of(build.ptx, older))
    return fmt::format("this build has no code for sm_{}; {}", architecture, rebuild);
  if (driver_version >= build.version) return {};
  return fmt::format("the driver, for CUDA {}.{}, cannot compile this build's PTX from {}.{}; update it, or {}",
                     driver_version / 1000, driver_version % 1000 / 10, build.version / 1000, build.version % 1000 / 10,
                     rebuild);
}

/// The architecture of the code that a card runs.
inline int code_for(const CudaBuild& build, int architecture) {
  if (build.machine_code.empty() && build.ptx.empty()) return architecture;
  int machine_code = 0;
  for (const int built : build.machine_code) {
    if (built <= architecture && built / 10 == architecture / 10) machine_code = std::max(machine_code, built);
  }
  int ptx = 0;
  for (const int built : build.ptx) {
    if (built <= architecture) ptx = std::max(ptx, built);
  }
  return machine_code != 0 ? machine_code : ptx;
}

}  // namespace kmbench::cuda
