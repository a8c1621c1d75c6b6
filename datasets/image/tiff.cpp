#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "datasets/image/codecs.hpp"
#include "datasets/image/tiff_file.hpp"
#include "datasets/limits.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

using Short = std::uint16_t;

/// Thumbnails, a pyramid's smaller levels and masks are not pages.
void go_to_only_page(const TiffFile& tiff) {
  std::size_t pages = 0;
  tdir_t page = 0;
  while (true) {
    if ((tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
      ++pages;
      page = TIFFCurrentDirectory(tiff.get());
    }
    if (pages > 1 || TIFFLastDirectory(tiff.get()) != 0) break;
    tiff.check(TIFFReadDirectory(tiff.get()) == 1);
  }
  tiff.check(TIFFSetDirectory(tiff.get(), page) == 1);
  // ImageJ writes a large stack with one directory, and the count of its pages in the description.
  const std::string_view description = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  const std::size_t at = description.starts_with("ImageJ") ? description.find("\nimages=") : std::string_view::npos;
  const bool stack = at != std::string_view::npos && std::strtol(description.data() + at + 8, nullptr, 10) > 1;
  if (pages > 1 || stack || tiff.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1) {
    throw InputError("it is a multi-page TIFF; save the one page that you want");
  }
}

void require_whole(const TiffFile& tiff, const Stored& image, double bits, std::size_t size) {
  const auto compression = tiff.field<Short>(TIFFTAG_COMPRESSION);
  const double bytes = static_cast<double>(image.width * image.height) * bits / 8;
  // Subsampled colour takes over a third of the bytes, and no LZW or deflate stream unpacks to 2000 times its size.
  if (compression == COMPRESSION_NONE) image.require_bytes(bytes / 3, size);
  if (compression == COMPRESSION_LZW || compression == COMPRESSION_ADOBE_DEFLATE)
    image.require_bytes(bytes / 2000, size);
  const std::uint32_t blocks =
      TIFFIsTiled(tiff.get()) != 0 ? TIFFNumberOfTiles(tiff.get()) : TIFFNumberOfStrips(tiff.get());
  for (std::uint32_t block = 0; block < blocks; ++block) {
    const auto length = static_cast<double>(TIFFGetStrileByteCount(tiff.get(), block));
    image.require_bytes(length == 0 ? HUGE_VAL : static_cast<double>(TIFFGetStrileOffset(tiff.get(), block)) + length,
                        size);
  }
}

/// Copies every strip or tile into place.
void read_blocks(const TiffFile& tiff, const Stored& image, std::size_t channels, std::size_t item, std::uint8_t* out) {
  const bool tiled = TIFFIsTiled(tiff.get()) != 0;
  const bool planar = tiff.field<Short>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const std::size_t width = tiled ? tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : image.width;
  const std::size_t height = tiled
                                 ? tiff.field<std::uint32_t>(TIFFTAG_TILELENGTH)
                                 : std::min<std::size_t>(image.height, tiff.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP));
  const std::size_t pixel = channels * item;
  const std::size_t stored = planar ? item : pixel;
  const bool in_place = !tiled && stored == pixel;
  tiff.check(width > 0 && height > 0);
  if (!in_place) require_memory(static_cast<double>(width * height) * static_cast<double>(stored), "one tile of it");
  std::vector<std::uint8_t> buffer(in_place ? 0 : width * height * stored);
  const std::size_t across = (image.width + width - 1) / width;
  const std::size_t per_plane = across * ((image.height + height - 1) / height);

  for (std::size_t block = 0; block < per_plane * (planar ? channels : 1); ++block) {
    const std::size_t left = block % across * width;
    const std::size_t top = block % per_plane / across * height;
    const std::size_t rows = std::min(height, image.height - top);
    std::uint8_t* corner = out + (top * image.width + left) * pixel + block / per_plane * item;
    const auto size = static_cast<tmsize_t>((tiled ? height : rows) * width * stored);
    const auto read = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    tiff.check(read(tiff.get(), static_cast<std::uint32_t>(block), in_place ? corner : buffer.data(), size) == size);
    const std::size_t columns = std::min(width, image.width - left);
    const std::size_t run = stored == pixel ? columns : 1;
    for (std::size_t y = 0; y < rows && !in_place; ++y) {
      for (std::size_t x = 0; x < columns; x += run) {
        std::copy_n(&buffer[(y * width + x) * stored], run * stored, corner + (y * image.width + x) * pixel);
      }
    }
  }
}

/// Undoes premultiplied alpha, and grey that counts from white.
template <class T>
void straighten(T* x, std::size_t n, std::size_t channels, bool premultiplied, bool inverted) {
  constexpr std::uint32_t full = (1U << 8 * sizeof(T)) - 1;
  for (std::size_t i = 0; i < n && (premultiplied || inverted); ++i, x += channels) {
    const std::uint32_t alpha = x[channels - 1];
    for (std::size_t c = 0; premultiplied && alpha > 0 && c + 1 < channels; ++c) {
      x[c] = static_cast<T>(std::min(full, (x[c] * full + alpha / 2) / alpha));
    }
    if (inverted) x[0] = static_cast<T>(full - x[0]);
  }
}

void read_plain(const TiffFile& tiff, Stored& image, Short photometric, Element type) {
  const std::size_t colours = photometric == PHOTOMETRIC_RGB ? 3 : 1;
  const std::size_t samples = tiff.field<Short>(TIFFTAG_SAMPLESPERPIXEL);
  Short count = 0;
  const Short* extras = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &extras);
  const Short extra = count > 0 && samples > colours ? extras[0] : Short{EXTRASAMPLE_UNSPECIFIED};
  const std::size_t channels = colours + (extra == EXTRASAMPLE_UNSPECIFIED ? 0 : 1);
  if (samples != channels) {
    throw InputError(fmt::format(
        "it has {} bands, which are not grey or RGB, with or without alpha; save it as a .npy table", samples));
  }
  image.decode(channels, type, [&](std::uint8_t* out) {
    read_blocks(tiff, image, channels, size_of(type), out);
    const auto finish = [&](auto* x) {
      straighten(x, image.width * image.height, channels, extra == EXTRASAMPLE_ASSOCALPHA,
                 photometric == PHOTOMETRIC_MINISWHITE);
    };
    type == Element::uint8 ? finish(out) : finish(reinterpret_cast<std::uint16_t*>(out));
  });
}

/// Palettes, bitmaps, CMYK and the rest, by libtiff's own conversion to 8-bit RGBA.
void read_converted(const TiffFile& tiff, Stored& image, bool grey) {
  Short extras = 0;
  const Short* kinds = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  if (extras > 0) throw InputError("alpha is read only beside 8-bit or 16-bit grey or RGB; save it as one of those");
  std::array<char, 1024> reason{};
  if (TIFFRGBAImageOK(tiff.get(), reason.data()) == 0) throw InputError(reason.data());
  image.decode(4, Element::uint8, [&](std::uint8_t* out) {
    // Asked for the file's own orientation, it turns nothing.
    tiff.check(TIFFReadRGBAImageOriented(
                   tiff.get(), static_cast<std::uint32_t>(image.width), static_cast<std::uint32_t>(image.height),
                   reinterpret_cast<std::uint32_t*>(out), static_cast<int>(image.orientation), 1) == 1);
    for (std::size_t i = 0; grey && i < image.width * image.height; ++i) out[i] = out[4 * i];
  });
  if (grey) image.pixels.d = 1;
}

}  // namespace

Stored decode_tiff(const Blob& file) {
  const TiffFile tiff(file.bytes);
  go_to_only_page(tiff);
  Stored image{{tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH), tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH)},
               tiff.field<Short>(TIFFTAG_ORIENTATION)};
  image.require_size();
  const auto bits = tiff.field<Short>(TIFFTAG_BITSPERSAMPLE);
  const auto format = tiff.field<Short>(TIFFTAG_SAMPLEFORMAT);
  if (bits > 16 || (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID)) {
    throw InputError(
        fmt::format("its pixels are {}-bit {} numbers; save it with 8 or 16 unsigned bits, or as a .npy table", bits,
                    format == SAMPLEFORMAT_IEEEFP ? "floating-point" : "signed or wide whole"));
  }
  require_whole(tiff, image, bits * tiff.field<Short>(TIFFTAG_SAMPLESPERPIXEL), file.bytes.size());

  const auto photometric = tiff.field<Short>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const bool grey = photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_MINISWHITE;
  if ((bits == 8 || bits == 16) && (grey || photometric == PHOTOMETRIC_RGB)) {
    read_plain(tiff, image, photometric, bits == 8 ? Element::uint8 : Element::uint16);
  } else {
    read_converted(tiff, image, grey);
  }
  std::uint32_t length = 0;
  const char* profile = nullptr;
  if (photometric == PHOTOMETRIC_SEPARATED) {
    image.notices.emplace_back("its CMYK colours were turned into RGB by formula, without a colour profile");
  } else if (TIFFGetField(tiff.get(), TIFFTAG_ICCPROFILE, &length, &profile) == 1) {
    image.icc.assign(profile, length);
  }
  return image;
}

void encode_tiff(const AtomicFile& file, const Painting& painting) {
  const Image& frame = painting.frame;
  const std::size_t item = size_of(painting.palette.type);
  const TiffFile tiff(file, painting.labels.n * painting.channels() * item > 4'000'000'000);
  tiff.set(TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(frame.width));
  tiff.set(TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(frame.height));
  tiff.set(TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * item));
  tiff.set(TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(painting.channels()));
  tiff.set(TIFFTAG_PHOTOMETRIC, painting.palette.d == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  tiff.set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  tiff.set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
  tiff.set(TIFFTAG_ZIPQUALITY, 1);
  tiff.set(TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(1 + (1 << 18) / frame.width));
  const Short straight = EXTRASAMPLE_UNASSALPHA;
  if (frame.alpha.n > 0) tiff.set(TIFFTAG_EXTRASAMPLES, 1, &straight);
  if (!frame.icc.empty()) tiff.set(TIFFTAG_ICCPROFILE, static_cast<std::uint32_t>(frame.icc.size()), frame.icc.data());
  std::vector<std::uint8_t> row;
  for (std::uint32_t y = 0; y < frame.height; ++y)
    tiff.check(TIFFWriteScanline(tiff.get(), painting.paint(y, row), y, 0) == 1);
  tiff.check(TIFFFlush(tiff.get()) == 1);
}

}  // namespace kmbench::data
