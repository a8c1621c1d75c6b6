// Where results came from.
#pragma once

#include <string>

namespace kmbench::bench {

struct Machine {
  std::string cpu;
  int threads = 0;
  std::string gpu;
  std::string driver;
  std::string simd;  ///< the instruction set that the tuned CPU code chose
  std::string system;
};

struct Build {
  std::string commit;
  std::string compiler;
  std::string flags;
  std::string fingerprint;  ///< a hash of the program
};

Machine this_machine(int threads);
Build this_build();

/// What differs between two machines' models and thread counts; empty when their timings can be mixed.
std::string hardware_difference(const Machine& before, const Machine& now);

}  // namespace kmbench::bench
