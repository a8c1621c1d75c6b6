// Cold-cache runs.
#pragma once

#include <cstddef>
#include <vector>

#include "kmbench/solver.hpp"

namespace kmbench::bench {

/// Whether all the caches of that device are this process's to empty. Other ranks' and a renderer's are not.
bool can_evict(const Device& device);

/// Drives all else out of the host's caches, by reading memory of its own.
class CacheSweep {
 public:
  CacheSweep(std::size_t bytes, int threads) : bytes_(bytes, 1), threads_(threads) {}

  /// Every thread reads all of it, since cores need not share even their last cache. Does nothing for 0 bytes.
  void operator()() const;

 private:
  std::vector<char> bytes_;
  int threads_;
};

}  // namespace kmbench::bench
