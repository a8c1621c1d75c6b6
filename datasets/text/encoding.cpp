#include "datasets/text/encoding.hpp"

#include <fmt/core.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <stdexcept>

#include "datasets/limits.hpp"
#include "kmbench/error.hpp"

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): icu_length passes each size
namespace kmbench::data {
namespace {

/// ICU counts in 32 bits.
std::int32_t icu_length(std::size_t size) { return static_cast<std::int32_t>(std::min<std::size_t>(size, INT32_MAX)); }

icu::UnicodeString decoded(std::string_view text) {
  return icu::UnicodeString::fromUTF8({text.data(), icu_length(text.size())});
}

std::string encoded(const icu::UnicodeString& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

Blob to_utf8(std::string_view bytes, const char* encoding, std::string_view name) {
  if (bytes.size() > max_marked_bytes) {
    throw InputError(
        fmt::format("{}: the limit for {} text is {} GiB; save it as UTF-8", name, encoding, max_marked_bytes >> 30));
  }
  if (bytes.size() % 2 != 0) throw InputError(fmt::format("{}: its {} text ends inside a character", name, encoding));
  // Two bytes become at most three.
  require_memory(1.5 * static_cast<double>(bytes.size()), name);
  std::string text(bytes.size() / 2 * 3, 0);
  UErrorCode status = U_ZERO_ERROR;
  const std::int32_t size = ucnv_convert("UTF-8", encoding, text.data(), icu_length(text.size()), bytes.data(),
                                         icu_length(bytes.size()), &status);
  if (status > U_ZERO_ERROR)
    throw InputError(fmt::format("{}: it is not {} text ({}); save it as UTF-8", name, encoding, u_errorName(status)));
  text.resize(static_cast<std::size_t>(size));
  return Blob::of(std::move(text));
}

}  // namespace

Blob narrow_text(const Blob& file, std::string_view name) {
  UErrorCode status = U_ZERO_ERROR;
  std::int32_t mark_size = 0;
  const char* encoding =
      ucnv_detectUnicodeSignature(file.bytes.data(), icu_length(file.bytes.size()), &mark_size, &status);
  Blob text{file.bytes.substr(mark_size), file.owner};
  if (encoding != nullptr && std::string_view(encoding) != "UTF-8") text = to_utf8(text.bytes, encoding, name);
  if (const std::size_t zero = text.bytes.substr(0, 4096).find('\0'); zero != std::string_view::npos) {
    throw InputError(
        fmt::format("{}: it is not text, since line {} holds a zero byte; if it is UTF-16 with no byte-order mark, "
                    "save it as UTF-8. Nor is it .npy, safetensors, PLY, PCD, PNG, JPEG, PGM, PPM or TIFF, or named "
                    ".fvecs, .bvecs or .ivecs",
                    name, 1 + std::ranges::count(text.bytes.substr(0, zero), '\n')));
  }
  return text;
}

std::string as_utf8(std::string_view text) { return encoded(decoded(text)); }

std::string folded(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* form = icu::Normalizer2::getNFKCCasefoldInstance(status);
  if (form == nullptr) throw std::runtime_error(fmt::format("ICU failed: {}", u_errorName(status)));
  return encoded(form->normalize(decoded(text), status));
}

bool has_letter_or_digit(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char byte) { return std::isalnum(byte) != 0; })) return true;
  const icu::UnicodeString letters = decoded(text);
  for (std::int32_t at = 0; at < letters.length(); ++at) {
    if (letters[at] == u'\ufffd' || u_isalnum(letters.char32At(at)) != 0) return true;
  }
  return false;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string in_quotes(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  while (length < std::min<std::size_t>(text.size(), 64) && (text[length] & 0xc0) == 0x80) ++length;
  std::string shown = as_utf8(text.substr(0, length));
  std::ranges::replace(shown, '\0', ' ');
  return '"' + shown + (length < text.size() ? "...\"" : "\"");
}

}  // namespace kmbench::data
// NOLINTEND(bugprone-suspicious-stringview-data-usage)
