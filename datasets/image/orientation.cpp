#include <algorithm>
#include <utility>

#include "datasets/image/codecs.hpp"

namespace kmbench::data {

unsigned exif_orientation(std::string_view exif) {
  const bool big_endian = exif.starts_with("MM");
  const auto number = [&](std::size_t at, std::size_t size) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < size && at + size <= exif.size(); ++i) {
      value = value << 8 | static_cast<std::uint8_t>(exif[at + (big_endian ? i : size - 1 - i)]);
    }
    return value;
  };
  constexpr std::size_t orientation_tag = 0x112;
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + 12 * i;
    if (number(entry, 2) == orientation_tag) return static_cast<unsigned>(number(entry + 8, 2));
  }
  return 1;
}

void set_upright(Stored& image) {
  const unsigned code = std::exchange(image.orientation, 1);
  if (code < 2 || code > 8) return;
  const bool transposed = code >= 5;
  const bool from_right = code == 2 || code == 3 || code == 7 || code == 8;
  const bool from_bottom = code == 3 || code == 4 || code == 6 || code == 7;
  const Table old = image.pixels;
  const std::size_t old_width = image.width;
  const std::size_t old_height = image.height;
  const std::size_t pixel = old.d * size_of(old.type);
  if (transposed) std::swap(image.width, image.height);
  image.decode(old.d, old.type, [&](std::uint8_t* out) {
    for (std::size_t y = 0; y < image.height; ++y) {
      for (std::size_t x = 0; x < image.width; ++x) {
        const auto [u, v] = transposed ? std::pair(y, x) : std::pair(x, y);
        const std::size_t from =
            (from_bottom ? old_height - 1 - v : v) * old_width + (from_right ? old_width - 1 - u : u);
        out = std::copy_n(static_cast<const std::uint8_t*>(old.data) + from * pixel, pixel, out);
      }
    }
  });
}

}  // namespace kmbench::data
