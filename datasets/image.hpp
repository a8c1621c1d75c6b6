// Images, whose pixels are points: one column for grey, three for colour.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "datasets/files.hpp"
#include "datasets/table.hpp"

namespace kmbench::data {

struct Image {
  std::size_t width = 0;
  std::size_t height = 0;
  Table pixels;     ///< upright, row by row; n = width * height, d = 1 or 3, uint8 or uint16
  Table alpha;      ///< of the same type with d = 1, not premultiplied; n = 0 when every pixel is opaque
  std::string icc;  ///< the colour profile, if it has one
  /// A PNG file's other ways to say what its numbers mean (gAMA, cHRM, sRGB, cICP), as names and contents.
  std::vector<std::pair<std::string, std::string>> colour_chunks;
  std::vector<std::string> notices;
};

struct ImageSize {
  std::size_t width = 0;
  std::size_t height = 0;
};

inline std::vector<std::string> channel_names(const Image& image) {
  if (image.pixels.d == 1) return {"grey"};
  return {"red", "green", "blue"};
}

/// Toscano's headerless RGB bytes, which only the name can tell.
bool is_raw(std::string_view name);
/// Whether the bytes open as a PNG, JPEG, PGM, PPM or TIFF file does.
bool is_image(std::string_view bytes);

/// A `.raw` file needs `size`. Throws InputError, naming `name` and the cause.
Image parse_image(const Blob& file, std::string_view name, std::optional<ImageSize> size = {});

}  // namespace kmbench::data
