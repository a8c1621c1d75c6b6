#include "datasets/image.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "datasets/image/codecs.hpp"
#include "datasets/limits.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

using Decoder = Stored (*)(const Blob&);

Decoder decoder_for(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return decode_png;
  if (bytes.starts_with("\xff\xd8\xff")) return decode_jpeg;
  for (const char* mark : {"II*\0", "MM\0*", "II+\0", "MM\0+"}) {
    if (bytes.starts_with(std::string_view(mark, 4))) return decode_tiff;
  }
  return is_pnm(bytes) ? decode_pnm : nullptr;
}

Image raw_image(const Blob& file, std::optional<ImageSize> size) {
  if (!size) throw InputError("a .raw file does not hold its size; give it with --size WIDTHxHEIGHT");
  const std::size_t n = file.bytes.size() / 3;
  if (n == 0 || file.bytes.size() % 3 != 0 || size->width == 0 || n % size->width != 0 ||
      n / size->width != size->height) {
    throw InputError(fmt::format("it has {} bytes, not three for each of {}x{} pixels; check --size", file.bytes.size(),
                                 size->width, size->height));
  }
  require_shape(n, 3);
  return {size->width, size->height, {{&file.bytes.front(), Element::uint8, n, 3}, file.owner}};
}

void split_alpha(Image& image) {
  const Table all = image.pixels;
  if (all.d % 2 != 0) return;
  require_memory(static_cast<double>(all.bytes()), "its alpha channel");
  const auto columns = [&](std::size_t first, std::size_t count) {
    return make_table(all.type, all.n, count, [&](auto* out) {
      const auto* x = static_cast<const Pointee<decltype(out)>*>(all.data);
      for (std::size_t i = 0; i < all.n; ++i) out = std::copy_n(x + i * all.d + first, count, out);
    });
  };
  image.pixels = columns(0, all.d - 1);
  image.alpha = columns(all.d - 1, 1);
  const std::string_view bytes(static_cast<const char*>(image.alpha.data), image.alpha.bytes());
  if (bytes.find_first_not_of('\xff') == std::string_view::npos) image.alpha = {};
}

}  // namespace

void Stored::require_size() const {
  if (width == 0 || height == 0) throw InputError("it has no pixels");
  if (width > max_points / height) {
    throw InputError(fmt::format("it has {}x{} pixels, and the limit is {} in all", width, height, max_points));
  }
}

void Stored::decode(std::size_t channels, Element type, const std::function<void(std::uint8_t*)>& fill) {
  require_size();
  require_memory(static_cast<double>(width * height * channels * size_of(type)),
                 fmt::format("an image of {}x{} pixels", width, height));
  pixels = make_table(type, width * height, channels, [&](auto* x) { fill(reinterpret_cast<std::uint8_t*>(x)); });
}

void Stored::require_bytes(double least, std::size_t present) const {
  if (least <= static_cast<double>(present)) return;
  throw InputError(fmt::format("its header promises {}x{} pixels, more than its {} bytes can hold; it was cut short",
                               width, height, present));
}

bool is_raw(std::string_view name) { return extension_of(name) == ".raw"; }

bool is_image(std::string_view bytes) { return decoder_for(bytes) != nullptr; }

Image parse_image(const Blob& file, std::string_view name, std::optional<ImageSize> size) try {
  const Decoder decode = decoder_for(file.bytes);
  if (is_raw(name) || (size && decode == nullptr)) return raw_image(file, size);
  if (decode == nullptr) throw InputError("it is not a PNG, JPEG, PGM, PPM, TIFF or .raw image");
  if (size) throw InputError("it holds its own size; --size is for .raw images");
  Stored image = decode(file);
  set_upright(image);
  split_alpha(image);
  return std::move(static_cast<Image&>(image));
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", name, error.what()));
}

}  // namespace kmbench::data
