// How fast memory can be read and copied: the least time of several tries.
#pragma once

#include <cstddef>
#include <map>
#include <string>

namespace kmbench {

std::map<std::string, double> host_ceilings(std::size_t bytes, int threads);
std::map<std::string, double> gpu_ceilings(std::size_t bytes);

/// Reads so many bytes of the card's memory, which drives all else out of its cache.
void evict_gpu_cache(std::size_t bytes);

}  // namespace kmbench
