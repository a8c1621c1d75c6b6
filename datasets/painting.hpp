// Writing an image whose pixels are labels into a palette. It is painted a row at a time, so it never lies in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "datasets/files.hpp"
#include "datasets/image.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::data {

struct Painting {
  const Image& frame;  ///< gives the size, the alpha and the colour profile
  Table palette;       ///< d = 1 or 3, of the alpha's type
  Labels labels;
  bool may_index = true;  ///< false where the values matter, and not the colours that they look like

  [[nodiscard]] std::size_t channels() const { return palette.d + frame.alpha.d; }
  /// Puts row `y` in `row`, with alpha after each colour, and returns its start.
  std::uint8_t* paint(std::size_t y, std::vector<std::uint8_t>& row) const;
};

enum class ImageFormat : std::uint8_t { none, png, jpeg, tiff, pgm, ppm, pnm, raw };

/// By the extension.
ImageFormat image_format(const fs::path& path);

/// Throws InputError if the format of `path` cannot hold the painting, which needs no labels or palette values yet.
/// Returns what the user should be told of what it loses.
std::vector<std::string> check_format(const fs::path& path, const Painting& painting);

void write_image(const AtomicFile& file, const Painting& painting);

}  // namespace kmbench::data
