// What this process may use of the host, and what the host is.
#pragma once

#include <string>

#include "datasets/resources.hpp"

namespace kmbench::bench {

using data::group_limits;
using data::GroupLimits;
using data::usable_bytes;
using data::usable_threads;

std::string cpu_model();
std::string system_name();

}  // namespace kmbench::bench
