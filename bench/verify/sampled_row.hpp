#pragma once

#include <cstddef>
#include <cstdint>

#include "library/core/random.hpp"

namespace kmbench::bench {

/// The row at `place` in a seeded sample of `size` rows out of n. One row is drawn from each of equal stretches, so a
/// sample as large as the table is all of it.
inline std::size_t sampled_row(std::size_t place, std::size_t size, std::size_t n, std::uint64_t seed) {
  const std::size_t first = n * place / size;
  return first + Random(seed, place).below(n * (place + 1) / size - first);
}

}  // namespace kmbench::bench
