#include <fmt/core.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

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
  rest.copy(reinterpret_cast<char*>(out), count);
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

void write_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  static_cast<const AtomicFile*>(png_get_io_ptr(png))->write({reinterpret_cast<const char*>(bytes), count});
}

/// The palette of a painting, and its pixels as places in it.
class Indexing {
 public:
  /// An opaque painting of up to 256 labels keeps them as its places. Any other has the colours in use, if they fit.
  explicit Indexing(const Painting& painting)
      : painting_(painting), by_label_(painting.frame.alpha.n == 0 && painting.palette.n <= most) {
    // A palette holds RGB, for which a grey image's profile would not be valid.
    if (!painting.may_index || painting.palette.type != Element::uint8) return;
    if (painting.palette.d != 3 && !painting.frame.icc.empty()) return;
    for (std::size_t j = 0; by_label_ && j < painting.palette.n; ++j) colours_.push_back(colour(j, opaque));
    for (std::size_t i = 0; !by_label_ && i < painting.labels.n; ++i) {
      if (!places_.try_emplace(pixel(i), static_cast<std::uint8_t>(colours_.size())).second) continue;
      colours_.push_back(pixel(i));
      if (colours_.size() <= most) continue;
      colours_.clear();
      break;
    }
  }

  [[nodiscard]] bool fits() const { return !colours_.empty(); }
  [[nodiscard]] std::size_t bits() const { return std::bit_ceil<std::size_t>(std::bit_width(colours_.size() - 1)); }

  void write_palette(png_structp png, png_infop info) const {
    std::vector<png_color> colours;
    std::vector<png_byte> alphas;
    for (const std::uint32_t packed : colours_) {
      const auto [red, green, blue, alpha] = std::bit_cast<Rgba>(packed);
      colours.push_back({red, green, blue});
      alphas.push_back(alpha);
    }
    png_set_PLTE(png, info, colours.data(), static_cast<int>(colours.size()));
    if (painting_.frame.alpha.n > 0) png_set_tRNS(png, info, alphas.data(), static_cast<int>(alphas.size()), nullptr);
  }

  const std::uint8_t* row(std::size_t y, std::vector<std::uint8_t>& room) const {
    const std::size_t width = painting_.frame.width;
    if (by_label_) return static_cast<const std::uint8_t*>(painting_.labels.data) + y * width;
    room.resize(width);
    for (std::size_t x = 0; x < width; ++x) room[x] = places_.at(pixel(y * width + x));
    return room.data();
  }

 private:
  using Rgba = std::array<std::uint8_t, 4>;
  static constexpr std::size_t most = 256;
  static constexpr std::uint8_t opaque = 255;

  [[nodiscard]] std::uint32_t colour(std::size_t label, std::uint8_t alpha) const {
    const std::size_t d = painting_.palette.d;
    const auto* values = static_cast<const std::uint8_t*>(painting_.palette.data) + label * d;
    return std::bit_cast<std::uint32_t>(Rgba{values[0], values[d / 2], values[d - 1], alpha});
  }

  [[nodiscard]] std::uint32_t pixel(std::size_t i) const {
    const Table& alpha = painting_.frame.alpha;
    return colour(painting_.labels.at(i), alpha.n > 0 ? static_cast<const std::uint8_t*>(alpha.data)[i] : opaque);
  }

  const Painting& painting_;
  bool by_label_;
  std::vector<std::uint32_t> colours_;
  std::unordered_map<std::uint32_t, std::uint8_t> places_;
};

void write_colour_space(png_structp png, png_infop info, const Image& image) {
  if (!image.icc.empty()) {
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE,
                 reinterpret_cast<png_const_bytep>(image.icc.data()), static_cast<png_uint_32>(image.icc.size()));
  }
  keep_chunks(png);
  for (auto [name, bytes] : image.colour_chunks) {
    png_unknown_chunk chunk{{}, reinterpret_cast<png_bytep>(bytes.data()), bytes.size(), PNG_HAVE_IHDR};
    name.copy(reinterpret_cast<char*>(chunk.name), 4);
    png_set_unknown_chunks(png, info, &chunk, 1);
  }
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

void encode_png(const AtomicFile& file, const Painting& painting) {
  Png handles{png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, fail, ignore)};
  const std::unique_ptr<Png, void (*)(Png*)> closer(&handles,
                                                    [](Png* p) { png_destroy_write_struct(&p->png, &p->info); });
  png_structp png = handles.png;
  png_infop info = handles.info = png_create_info_struct(png);
  if (info == nullptr) throw std::bad_alloc();
  png_set_write_fn(png, const_cast<AtomicFile*>(&file), write_bytes, [](png_structp) {});
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  // A profile that libpng objects to is left out, and does not cost the picture.
  png_set_benign_errors(png, 1);

  const Image& frame = painting.frame;
  const Points& palette = painting.palette;
  const Indexing indexing(painting);
  const bool indexed = indexing.fits();
  const int direct = (palette.d == 3 ? PNG_COLOR_MASK_COLOR : 0) | (frame.alpha.n > 0 ? PNG_COLOR_MASK_ALPHA : 0);
  const std::size_t bits = indexed ? indexing.bits() : 8 * size_of(palette.type);
  png_set_IHDR(png, info, static_cast<png_uint_32>(frame.width), static_cast<png_uint_32>(frame.height),
               static_cast<int>(bits), indexed ? PNG_COLOR_TYPE_PALETTE : direct, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (indexed) indexing.write_palette(png, info);
  write_colour_space(png, info, frame);
  // Past a few million pixels, the default level takes longer than everything else together.
  if (painting.labels.n > 1 << 23) png_set_compression_level(png, 1);
  png_write_info(png, info);
  png_set_packing(png);
  png_set_swap(png);
  std::vector<std::uint8_t> row;
  for (std::size_t y = 0; y < frame.height; ++y) {
    png_write_row(png, indexed ? indexing.row(y, row) : painting.paint(y, row));
  }
  png_write_end(png, nullptr);
}

}  // namespace kmbench::data
