#include "datasets/text/encoding.hpp"

#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <span>
#include <stdexcept>

#include "datasets/limits.hpp"
#include "kmbench/error.hpp"

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): icu_length passes each size
namespace kmbench::data {
namespace {

/// How much of a file shows what kind it is.
constexpr std::size_t head_size = 4096;

/// ICU counts in 32 bits.
std::int32_t icu_length(std::size_t size) { return static_cast<std::int32_t>(std::min<std::size_t>(size, INT32_MAX)); }

void require_icu(UErrorCode status) {
  if (status > U_ZERO_ERROR) throw std::runtime_error(fmt::format("ICU failed: {}", u_errorName(status)));
}

[[noreturn]] void refuse_binary(std::string_view name) {
  throw InputError(
      fmt::format("{}: it is not text (UTF-8, UTF-16 or Windows-1252), .npy, safetensors, PLY, PCD, PNG, JPEG, PGM, "
                  "PPM or TIFF, nor named .fvecs, .bvecs or .ivecs",
                  name));
}

/// A converter from the UTF-16 that ICU's detector finds in `head`, or null. Its ranking of the other encodings rests
/// on the letters of prose, and is wrong for many a table.
icu::LocalUConverterPointer detect_utf16(std::string_view head) {
  constexpr int no_evidence = 10;  // any bytes at all could be UTF-16
  constexpr int certain = 100;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), head.data(), icu_length(head.size()), &status);
  std::int32_t count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  icu::LocalUConverterPointer converter;
  if (status == U_INVALID_CHAR_FOUND) return converter;  // no encoding matches
  for (const UCharsetMatch* match : std::span(matches, count)) {
    const char* encoding = ucsdet_getName(match, &status);
    const int confidence = ucsdet_getConfidence(match, &status);
    if (!std::string_view(encoding).starts_with("UTF-16") || confidence <= no_evidence) continue;
    converter.adoptInstead(ucnv_open(encoding, &status));
    // A malformed character is damage in what is surely text, and otherwise shows that the file is binary.
    if (confidence < certain)
      ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
    break;
  }
  require_icu(status);
  return converter;
}

Blob from_utf16(std::string_view bytes, UConverter* converter, std::string_view name) {
  require_memory(static_cast<double>(bytes.size()) / 2, name);
  std::string text;
  text.reserve(bytes.size() / 2);
  std::u16string units(std::size_t{1} << 14, 0);
  for (std::size_t at = 0; at < bytes.size(); at += units.size()) {
    const std::string_view part = bytes.substr(at, units.size());
    const char* in = part.data();
    char16_t* out = units.data();
    const auto last = static_cast<UBool>(at + part.size() == bytes.size());
    UErrorCode status = U_ZERO_ERROR;
    ucnv_toUnicode(converter, &out, out + units.size(), &in, in + part.size(), nullptr, last, &status);
    if (status > U_ZERO_ERROR) refuse_binary(name);
    icu::UnicodeString(units.data(), static_cast<std::int32_t>(out - units.data())).toUTF8String(text);
  }
  if (bytes.size() % 2 != 0) throw InputError(fmt::format("{}: its UTF-16 text ends inside a character", name));
  return Blob::of(std::move(text));
}

}  // namespace

Blob narrow_text(const Blob& file, std::string_view name) {
  if (file.bytes.empty()) return file;
  const icu::LocalUConverterPointer utf16 = detect_utf16(file.bytes.substr(0, head_size));
  Blob text = utf16.getAlias() != nullptr ? from_utf16(file.bytes, utf16.getAlias(), name) : file;
  UErrorCode status = U_ZERO_ERROR;
  std::int32_t mark_size = 0;
  ucnv_detectUnicodeSignature(text.bytes.data(), icu_length(text.bytes.size()), &mark_size, &status);
  require_icu(status);
  text.bytes.remove_prefix(mark_size);
  if (text.bytes.substr(0, head_size).find('\0') != std::string_view::npos) refuse_binary(name);
  return text;
}

std::string as_utf8(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, text.data(), icu_length(text.size()), &status);
  if (status != U_INVALID_CHAR_FOUND) return std::string(text);
  std::string result;
  icu::UnicodeString(text.data(), icu_length(text.size()), "windows-1252").toUTF8String(result);
  return result;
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
