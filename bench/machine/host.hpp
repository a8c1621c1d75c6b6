// What this process may use of the host, and what the host is.
#pragma once

#include <string>

#include "library/core/resources.hpp"

namespace kmbench::bench {

/// So many bytes, once read, have driven all else out of this processor's caches, or any card's.
std::size_t cache_sweep_bytes();

std::string cpu_model();
std::string system_name();

}  // namespace kmbench::bench
