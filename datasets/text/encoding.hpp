// Text is UTF-8, unless a byte-order mark names another encoding. Digits and delimiters are the same in the 8-bit code
// pages, so the numbers of such a file read too.
#pragma once

#include <string>
#include <string_view>

#include "datasets/files.hpp"

namespace kmbench::data {

/// The file's text, without its byte-order mark. Throws InputError if the bytes are not text.
Blob narrow_text(const Blob& file, std::string_view name);

/// What `as_utf8` puts in place of bytes that are not UTF-8.
inline constexpr std::string_view replacement_character = "\xef\xbf\xbd";
std::string as_utf8(std::string_view text);

/// Of the letters A to Z.
std::string lower_case(std::string_view text);

/// In one case and one Unicode form, so that two spellings of a name compare equal.
std::string folded(std::string_view text);

/// In any script. A byte that is not UTF-8 counts as a letter.
bool has_letter_or_digit(std::string_view text);

/// A cell or a name for a message: in UTF-8, in quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

}  // namespace kmbench::data
