#include "datasets/painting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "datasets/image/codecs.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

template <class T, class Label>
void paint_row(const Painting& painting, std::size_t first, const Label* labels, T* out) {
  const auto* palette = static_cast<const T*>(painting.palette.data);
  const auto* alpha = static_cast<const T*>(painting.frame.alpha.data);
  const std::size_t d = painting.palette.d;
  for (std::size_t i = first, last = first + painting.frame.width; i < last; ++i) {
    for (std::size_t c = 0; c < d; ++c) *out++ = palette[labels[i] * d + c];
    if (alpha != nullptr) *out++ = alpha[i];
  }
}

/// Binary PGM and PPM, and `.raw`, which is a PPM without its header.
void encode_plain(const AtomicFile& file, Painting painting, ImageFormat format) {
  const Table colours = painting.palette;
  const std::size_t d = format == ImageFormat::ppm || format == ImageFormat::raw ? 3 : colours.d;
  const bool wide = colours.type == Element::uint16;
  painting.palette = make_table(colours.type, colours.n, d, [&](auto* x) {
    for (std::size_t i = 0; i < colours.n * d; ++i) {
      const auto value = static_cast<std::uint16_t>(colours.at(i / d, i % d % colours.d));
      x[i] = static_cast<Pointee<decltype(x)>>(wide ? (value << 8 | value >> 8) & 0xffff : value);  // big-endian
    }
  });
  const Image& frame = painting.frame;
  if (format != ImageFormat::raw) {
    file.write(fmt::format("P{}\n{} {}\n{}\n", d == 1 ? 5 : 6, frame.width, frame.height, wide ? 65535 : 255));
  }
  std::vector<std::uint8_t> row;
  for (std::size_t y = 0; y < frame.height; ++y) {
    painting.paint(y, row);
    file.write({reinterpret_cast<const char*>(row.data()), row.size()});
  }
}

}  // namespace

std::uint8_t* Painting::paint(std::size_t y, std::vector<std::uint8_t>& row) const {
  row.resize(frame.width * channels() * size_of(palette.type));
  labels.visit([&](const auto* label) {
    if (palette.type == Element::uint8) {
      paint_row(*this, y * frame.width, label, row.data());
    } else {
      paint_row(*this, y * frame.width, label, reinterpret_cast<std::uint16_t*>(row.data()));
    }
  });
  return row.data();
}

ImageFormat image_format(const fs::path& path) {
  using enum ImageFormat;
  constexpr std::array<std::pair<std::string_view, ImageFormat>, 9> formats{{{".png", png},
                                                                             {".jpg", jpeg},
                                                                             {".jpeg", jpeg},
                                                                             {".tif", tiff},
                                                                             {".tiff", tiff},
                                                                             {".pgm", pgm},
                                                                             {".ppm", ppm},
                                                                             {".pnm", pnm},
                                                                             {".raw", raw}}};
  const std::string extension = extension_of(path);
  for (const auto& [known, format] : formats) {
    if (extension == known) return format;
  }
  return none;
}

std::vector<std::string> check_format(const fs::path& path, const Painting& painting) {
  using enum ImageFormat;
  const ImageFormat format = image_format(path);
  const Image& frame = painting.frame;
  if (format == none) {
    throw InputError(
        fmt::format("{}: an image's name must end in .png, .jpg, .tif, .pgm, .ppm or .raw", path.string()));
  }
  if (format == png || format == tiff) return {};
  const auto refuse = [&](bool fault, std::string_view what) {
    if (fault)
      throw InputError(fmt::format("{}: this format cannot hold {}; write a .png or .tif", path.string(), what));
  };
  refuse(frame.alpha.n > 0, "transparency");
  refuse(painting.palette.type != Element::uint8 && (format == jpeg || format == raw), "16-bit values");
  refuse(painting.palette.d == 3 && format == pgm, "colour");
  refuse(format == jpeg && !painting.may_index, "exact values");
  refuse(format == jpeg && std::max(frame.width, frame.height) > 65500, "a side of more than 65500 pixels");
  if (format == jpeg) return {fmt::format("{}: JPEG is lossy, so it will show more than the k colours", path.string())};
  if (frame.icc.empty()) return {};
  return {fmt::format("{}: this format has no place for the colour profile", path.string())};
}

void write_image(const AtomicFile& file, const Painting& painting) {
  check_format(file.path(), painting);
  switch (const ImageFormat format = image_format(file.path())) {
    case ImageFormat::png: return encode_png(file, painting);
    case ImageFormat::jpeg: return encode_jpeg(file, painting);
    case ImageFormat::tiff: return encode_tiff(file, painting);
    default: return encode_plain(file, painting, format);
  }
}

}  // namespace kmbench::data
