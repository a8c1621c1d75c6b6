// Text encodings. Numbers and delimiters are the same in UTF-8 and Windows-1252, so only names need to be told apart.
#pragma once

#include <string>
#include <string_view>

#include "datasets/files.hpp"

namespace kmbench::data {

/// Drops a byte-order mark, and turns UTF-16 into UTF-8. Throws InputError if the bytes are not text.
Blob narrow_text(const Blob& file, std::string_view name);

/// The text itself if it is UTF-8, and otherwise read as Windows-1252.
std::string as_utf8(std::string_view text);

/// Of the letters A to Z.
std::string lower_case(std::string_view text);

/// A cell or a name for a message: in UTF-8, in quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

}  // namespace kmbench::data
