#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "datasets/files.hpp"

namespace kmbench::data {

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

/// Unpacks every member. Throws InputError, naming `name`, if the data is damaged or unpacks to more than `limit`.
std::string gunzip(std::string_view bytes, std::string_view name, std::size_t limit, const Watch& watch = {});

}  // namespace kmbench::data
