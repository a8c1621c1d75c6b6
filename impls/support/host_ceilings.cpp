#include <chrono>
#include <cmath>
#include <cstring>

#include "impls/support/ceilings.hpp"
#include "library/core/scratch.hpp"
#include "library/core/slices.hpp"

namespace kmbench {

std::map<std::string, double> host_ceilings(std::size_t bytes, int threads) {
  const auto from = engine::scratch<char>(bytes);
  const auto to = engine::scratch<char>(bytes);
  const auto least_time = [&](const auto& work) {
    double least = HUGE_VAL;
    for (int trial = 0; trial < 4; ++trial) {
      const auto start = std::chrono::steady_clock::now();
      for_slices(Team(threads), bytes,
                 [&](std::size_t /*part*/, std::size_t first, std::size_t last) { work(first, last - first); });
      least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return least;
  };
  least_time([&](std::size_t at, std::size_t size) { std::memset(&from[at], 1, size); });
  // The C library's search for a byte that is not there is a read in the widest vectors that the processor has.
  const auto read = [&](std::size_t at, std::size_t size) {
    [[maybe_unused]] const void* volatile found = std::memchr(&from[at], 0, size);
  };
  const auto copy = [&](std::size_t at, std::size_t size) {
    [[maybe_unused]] const void* volatile kept = std::memcpy(&to[at], &from[at], size);
  };
  return {{"read_seconds", least_time(read)}, {"copy_seconds", least_time(copy)}};
}

}  // namespace kmbench
