#include <fmt/core.h>
#include <png.h>

#include <algorithm>
#include <memory>
#include <span>

#include "datasets/image/codecs.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

[[noreturn]] void fail(png_structp /*png*/, const char* message) {
  throw InputError(fmt::format("bad PNG data: {}", message));
}
void ignore(png_structp /*png*/, const char* /*warning*/) {}

void read_bytes(png_structp png, png_bytep out, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) fail(png, "it was cut short");
  std::copy_n(rest.data(), count, out);
  rest.remove_prefix(count);
}

struct Png {
  png_structp png = nullptr;
  png_infop info = nullptr;
};

/// Has libpng hand these chunks over, or take them, untouched. acTL marks an animation.
void keep_chunks(png_structp png) {
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS,
                              reinterpret_cast<png_const_bytep>("gAMA\0cHRM\0sRGB\0cICP\0acTL"), 5);
}

void read_colour_space(png_structp png, png_infop info, Image& image) {
  png_charp title = nullptr;
  png_bytep profile = nullptr;
  png_uint_32 length = 0;
  int method = 0;
  if (png_get_iCCP(png, info, &title, &method, &profile, &length) != 0) image.icc.assign(profile, profile + length);
  png_unknown_chunkp chunks = nullptr;
  const auto count = static_cast<std::size_t>(png_get_unknown_chunks(png, info, &chunks));
  for (const png_unknown_chunk& chunk : std::span(chunks, count)) {
    const std::string name(chunk.name, chunk.name + 4);
    if (name != "acTL") {
      image.colour_chunks.emplace_back(name, std::string(chunk.data, chunk.data + chunk.size));
    } else if (chunk.size >= 4 && png_get_uint_32(chunk.data) > 1) {
      throw InputError("it is an animated PNG; save the one frame that you want");
    }
  }
}

bool has_grey_palette(png_structp png, png_infop info) {
  png_colorp palette = nullptr;
  int count = 0;
  return png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE && png_get_PLTE(png, info, &palette, &count) != 0 &&
         std::all_of(palette, palette + count, [](png_color c) { return c.red == c.green && c.red == c.blue; });
}

}  // namespace

Stored decode_png(const Blob& file) {
  Png handles{png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, fail, ignore)};
  const std::unique_ptr<Png, void (*)(Png*)> closer(
      &handles, [](Png* p) { png_destroy_read_struct(&p->png, &p->info, nullptr); });
  png_structp png = handles.png;
  png_infop info = handles.info = png_create_info_struct(png);
  if (info == nullptr) throw std::bad_alloc();
  std::string_view rest = file.bytes;
  png_set_read_fn(png, &rest, read_bytes);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  keep_chunks(png);
  png_read_info(png, info);

  Stored image{{png_get_image_width(png, info), png_get_image_height(png, info)}};
  constexpr double deflate_ratio = 1032;  // the most that the format can do
  image.require_bytes(
      static_cast<double>(png_get_rowbytes(png, info)) * static_cast<double>(image.height) / deflate_ratio,
      file.bytes.size());
  read_colour_space(png, info, image);
  png_set_expand(png);
  png_set_swap(png);
  // A segmented grey image is written with a palette, and should come back as grey.
  if (image.icc.empty() && has_grey_palette(png, info)) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, -1, -1);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const Element type = png_get_bit_depth(png, info) == 16 ? Element::uint16 : Element::uint8;
  image.decode(png_get_channels(png, info), type, [&](std::uint8_t* out) {
    const std::size_t stride = png_get_rowbytes(png, info);
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t y = 0; y < image.height; ++y) png_read_row(png, out + y * stride, nullptr);
    }
  });
  png_read_end(png, info);

  png_bytep exif = nullptr;
  png_uint_32 length = 0;
  if (png_get_eXIf_1(png, info, &length, &exif) != 0) {
    image.orientation = exif_orientation({reinterpret_cast<const char*>(exif), length});
  }
  return image;
}

}  // namespace kmbench::data
