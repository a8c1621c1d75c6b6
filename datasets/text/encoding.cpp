#include "datasets/text/encoding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "datasets/limits.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

constexpr char32_t replacement = 0xfffd;

bool is_surrogate(char32_t code) { return code >= 0xd800 && code < 0xe000; }

void append(std::string& text, char32_t code) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  const int tail = 1 + int{code >= 0x800} + int{code >= 0x10000};
  text.push_back(static_cast<char>(0xff80U >> tail | code >> 6 * tail));
  for (int i = tail - 1; i >= 0; --i) text.push_back(static_cast<char>(0x80 | (code >> 6 * i & 0x3f)));
}

Blob from_utf16(std::string_view bytes, bool big_endian, std::string_view name) {
  if (bytes.size() % 2 != 0) throw InputError(fmt::format("{}: its UTF-16 text ends inside a character", name));
  const auto unit = [&](std::size_t at) -> char32_t {
    if (at >= bytes.size()) return 0;
    return static_cast<std::uint8_t>(bytes[at + (big_endian ? 0 : 1)]) * 256U +
           static_cast<std::uint8_t>(bytes[at + (big_endian ? 1 : 0)]);
  };
  require_memory(static_cast<double>(bytes.size()) / 2, name);
  std::string text;
  text.reserve(bytes.size() / 2);
  for (std::size_t at = unit(0) == 0xfeff ? 2 : 0; at < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >> 10 == 0x36 && unit(at + 2) >> 10 == 0x37)
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at += 2) & 0x3ff));
    append(text, is_surrogate(code) ? replacement : code);
  }
  return Blob::of(std::move(text));
}

bool is_utf8(std::string_view text) {
  std::string again;
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<std::uint8_t>(text[at++]);
    const int ones = std::countl_one(lead);
    char32_t code = lead & 0x7fU >> ones;
    for (int i = 1; i < ones && at < text.size(); ++i) code = code << 6 | (text[at++] & 0x3f);
    append(again, is_surrogate(code) || code > 0x10ffff ? replacement : code);
  }
  // Whatever is malformed or overlong comes back changed.
  return again == text;
}

}  // namespace

Blob narrow_text(const Blob& file, std::string_view name) {
  const std::string_view bytes = file.bytes;
  const bool unmarked = bytes.size() >= 4 && (bytes[0] == 0) != (bytes[1] == 0) && (bytes[2] == 0) == (bytes[0] == 0) &&
                        (bytes[3] == 0) == (bytes[1] == 0);
  Blob text{bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0), file.owner};
  if (unmarked || bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    text = from_utf16(bytes, bytes[0] == 0 || bytes[0] == '\xfe', name);
  }
  if (text.bytes.substr(0, 4096).find('\0') == std::string_view::npos) return text;
  throw InputError(
      fmt::format("{}: it is not text (UTF-8, UTF-16 or Windows-1252), .npy, PNG, JPEG, PGM, PPM or TIFF", name));
}

std::string as_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  // Windows-1252 is Latin-1 but for these, from 0x80 on.
  constexpr std::u32string_view own = U"€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ";
  static_assert(own.size() == 32);
  std::string result;
  for (const char byte : text) {
    const auto code = static_cast<std::uint8_t>(byte);
    append(result, code >= 0x80 && code < 0xa0 ? own[code - 0x80] : code);
  }
  return result;
}

std::string in_quotes(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  while (length < std::min<std::size_t>(text.size(), 64) && (text[length] & 0xc0) == 0x80) ++length;
  std::string shown = as_utf8(text.substr(0, length));
  std::ranges::replace(shown, '\0', ' ');
  return '"' + shown + (length < text.size() ? "...\"" : "\"");
}

}  // namespace kmbench::data
