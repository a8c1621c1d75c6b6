// Netpbm's grey and colour formats, as text (P2, P3) and as bytes (P5, P6).
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "datasets/image/codecs.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

constexpr std::string_view blanks = " \t\r\n\v\f";

void skip_to(std::string_view& rest, std::size_t at) { rest.remove_prefix(std::min(at, rest.size())); }

void skip_blanks(std::string_view& rest) {
  for (skip_to(rest, rest.find_first_not_of(blanks)); rest.starts_with('#');
       skip_to(rest, rest.find_first_not_of(blanks))) {
    skip_to(rest, rest.find_first_of("\r\n"));
  }
}

std::uint32_t take_number(std::string_view& rest, std::string_view what) {
  skip_blanks(rest);
  if (rest.empty()) throw InputError("it was cut short");
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (error != std::errc()) throw InputError(fmt::format("{} is not a whole number below 2^32", what));
  skip_to(rest, static_cast<std::size_t>(end - rest.data()));
  return number;
}

template <class T>
void read_samples(std::string_view& rest, bool text, std::uint32_t top, std::size_t count, T* out) {
  constexpr std::uint32_t full = (1U << 8 * sizeof(T)) - 1;
  for (std::size_t i = 0; i < count; ++i) {
    std::uint32_t value = text ? take_number(rest, "a pixel") : 0;
    for (std::size_t byte = 0; !text && byte < sizeof(T); ++byte, rest.remove_prefix(1)) {
      value = value << 8 | static_cast<std::uint8_t>(rest.front());
    }
    if (value > top) throw InputError(fmt::format("a pixel holds {}, above its header's maximum of {}", value, top));
    out[i] = static_cast<T>(top == full ? value : (value * full + top / 2) / top);
  }
}

}  // namespace

bool is_pnm(std::string_view bytes) {
  if (bytes.size() < 3 || bytes[0] != 'P' || bytes[1] < '1' || bytes[1] > '6') return false;
  // A table's header can start with "P2" as well, but seldom with a number next.
  std::string_view rest = bytes.substr(2);
  skip_blanks(rest);
  return rest.size() < bytes.size() - 2 && !rest.empty() && rest.front() >= '0' && rest.front() <= '9';
}

Stored decode_pnm(const Blob& file) {
  const char kind = file.bytes[1];
  if (kind == '1' || kind == '4') throw InputError("it is a PBM bitmap; save it as PGM");
  const bool text = kind <= '3';
  const std::size_t channels = kind == '3' || kind == '6' ? 3 : 1;
  std::string_view rest = file.bytes.substr(2);
  Stored image{{take_number(rest, "its width"), take_number(rest, "its height")}};
  const std::uint32_t top = take_number(rest, "its maximum value");
  if (top == 0 || top > 65535) throw InputError(fmt::format("its maximum value is {}, not from 1 to 65535", top));
  image.require_size();
  const Element type = top > 255 ? Element::uint16 : Element::uint8;
  const std::size_t count = image.width * image.height * channels;
  // One blank ends the header. Written on Windows it may be two, which the size gives away.
  skip_to(rest, rest.starts_with("\r\n") && rest.size() == count * size_of(type) + 2 ? 2 : 1);
  image.require_bytes(static_cast<double>(text ? count : count * size_of(type)), rest.size());

  if (!text && top == 255) {
    image.pixels = {{&rest.front(), type, count / channels, channels}, file.owner};
    rest.remove_prefix(count);
  } else {
    image.decode(channels, type, [&](std::uint8_t* out) {
      if (type == Element::uint8) return read_samples(rest, text, top, count, out);
      read_samples(rest, text, top, count, reinterpret_cast<std::uint16_t*>(out));
    });
  }
  if (top != 255 && top != 65535) {
    image.notices.push_back(fmt::format("its values of 0 to {} were scaled to 0 to {}", top, top > 255 ? 65535 : 255));
  }
  skip_blanks(rest);
  if (is_pnm(rest)) throw InputError("it is a multi-page file; save the one image that you want");
  if (!rest.empty()) throw InputError(fmt::format("{} bytes follow the pixels that its header promises", rest.size()));
  return image;
}

}  // namespace kmbench::data
