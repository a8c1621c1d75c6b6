#pragma once

namespace kmbench::bench {

/// CMake writes the definition at each build.
struct BuildInfo {
  const char* version;
  const char* commit;
  const char* compiler;
  const char* flags;
  const char* reference_hash;  ///< of the reference's sources, so that a change to them empties its cache
};
extern const BuildInfo build_info;

}  // namespace kmbench::bench
