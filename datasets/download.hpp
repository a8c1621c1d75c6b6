#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kmbench::data {

/// The body at an HTTP or HTTPS address. Throws InputError if the server does not answer within a few seconds, stalls,
/// or sends more than `limit` bytes.
std::string download(const std::string& url, std::size_t limit);

/// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);

}  // namespace kmbench::data
