// How fast memory can be read and copied: the least time of several tries.
#pragma once

#include <cstddef>
#include <map>
#include <string>

namespace kmbench {

std::map<std::string, double> host_ceilings(std::size_t bytes, int threads);
std::map<std::string, double> gpu_ceilings(std::size_t bytes);

}  // namespace kmbench
