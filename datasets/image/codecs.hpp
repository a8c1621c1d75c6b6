// What the image formats share. Their errors leave out the file's name, which the caller adds.
//
// libpng and libjpeg want an error handler that does not return. Ours throw: every Linux ABI gives C frames unwind
// tables, and unlike longjmp an exception runs destructors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "datasets/image.hpp"
#include "datasets/painting.hpp"

namespace kmbench::data {

/// An image as its file stores it: not yet upright, and with any alpha as the last of 2 or 4 columns of `pixels`.
struct Stored : Image {
  unsigned orientation = 1;  ///< TIFF's and EXIF's code

  /// Throws InputError if it has no pixels, or too many.
  void require_size() const;
  /// Checks the size against the limits, allocates `pixels`, and has `fill` write all of it.
  void decode(std::size_t channels, Element type, const std::function<void(std::uint8_t*)>& fill);
  /// Throws InputError if fewer than `least` bytes are `present`.
  void require_bytes(double least, std::size_t present) const;
};

Stored decode_png(const Blob& file);
Stored decode_jpeg(const Blob& file);
Stored decode_tiff(const Blob& file);
Stored decode_pnm(const Blob& file);
bool is_pnm(std::string_view bytes);

void encode_png(const AtomicFile& file, const Painting& painting);
void encode_jpeg(const AtomicFile& file, const Painting& painting);
void encode_tiff(const AtomicFile& file, const Painting& painting);

/// The orientation in an EXIF block that starts at its byte-order mark; 1 when it has none.
unsigned exif_orientation(std::string_view exif);
/// Turns and mirrors the pixels as `orientation` says.
void set_upright(Stored& image);

}  // namespace kmbench::data
