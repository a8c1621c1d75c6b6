#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

// These need <cstdio> first, and each other in this order.
#include <jpeglib.h>
//
#include <jerror.h>

#include "datasets/image/codecs.hpp"
#include "datasets/limits.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

[[noreturn]] void fail(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  throw InputError(fmt::format("bad JPEG data: {}", message.data()));
}

/// Where pixels are lost, libjpeg only warns, and makes up grey ones.
void on_message(j_common_ptr jpeg, int level) {
  const int code = jpeg->err->msg_code;
  const bool harmless =
      code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_BOGUS_ICC || code == JWRN_NOT_SEQUENTIAL;
  if (level < 0 && !harmless) fail(jpeg);
}

jpeg_error_mgr throwing_errors() {
  jpeg_error_mgr errors{};
  jpeg_std_error(&errors);
  errors.error_exit = fail;
  errors.emit_message = on_message;
  return errors;
}

void read_markers(jpeg_decompress_struct& jpeg, Stored& image) {
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view bytes(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (bytes.starts_with(std::string_view("Exif\0\0", 6))) image.orientation = exif_orientation(bytes.substr(6));
  }
  JOCTET* profile = nullptr;
  unsigned length = 0;
  if (jpeg.out_color_space == JCS_CMYK || jpeg_read_icc_profile(&jpeg, &profile, &length) == FALSE) return;
  const std::unique_ptr<JOCTET, decltype(&std::free)> owner(profile, std::free);
  image.icc.assign(profile, profile + length);
}

/// Adobe's files, which are nearly all of them, store the paper left bare; others store the ink.
void cmyk_to_rgb(const std::vector<std::uint8_t>& row, bool adobe, std::uint8_t* out) {
  const auto bare = [&](std::size_t i) { return adobe ? row[i] : 255 - row[i]; };
  for (std::size_t i = 0; i < row.size(); i += 4) {
    for (std::size_t c = 0; c < 3; ++c) *out++ = static_cast<std::uint8_t>((bare(i + c) * bare(i + 3) + 127) / 255);
  }
}

class Destination : public jpeg_destination_mgr {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clang-tidy 22 overlooks the base's initialiser
  explicit Destination(const AtomicFile& file) : jpeg_destination_mgr{}, file_(file) {
    init_destination = [](j_compress_ptr jpeg) { of(jpeg).flush(0); };
    empty_output_buffer = [](j_compress_ptr jpeg) -> boolean {
      of(jpeg).flush(size);
      return TRUE;
    };
    term_destination = [](j_compress_ptr jpeg) { of(jpeg).flush(size - jpeg->dest->free_in_buffer); };
  }

 private:
  static constexpr std::size_t size = 1 << 16;
  static Destination& of(j_compress_ptr jpeg) { return *static_cast<Destination*>(jpeg->dest); }

  void flush(std::size_t count) {
    file_.write({buffer_.data(), count});
    next_output_byte = reinterpret_cast<JOCTET*>(buffer_.data());
    free_in_buffer = size;
  }

  const AtomicFile& file_;
  std::array<char, size> buffer_{};
};

}  // namespace

Stored decode_jpeg(const Blob& file) {
  jpeg_error_mgr errors = throwing_errors();
  jpeg_decompress_struct jpeg{.err = &errors};
  const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> closer(&jpeg,
                                                                                           jpeg_destroy_decompress);
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.bytes.data()), file.bytes.size());
  for (const int marker : {JPEG_APP0 + 1, JPEG_APP0 + 2}) jpeg_save_markers(&jpeg, marker, 0xffff);
  jpeg_read_header(&jpeg, TRUE);
  if (jpeg.out_color_space == JCS_UNKNOWN) throw InputError("its colours are not grey, RGB or CMYK");

  Stored image{{jpeg.image_width, jpeg.image_height}};
  const auto count = static_cast<double>(image.width * image.height);
  // Huffman coding spends at least a bit on each block of 64 pixels.
  if (jpeg.arith_code == FALSE) image.require_bytes(count / 64 / 8, file.bytes.size());
  if (jpeg.progressive_mode != FALSE) require_memory(3 * count * jpeg.num_components, "this progressive JPEG");
  read_markers(jpeg, image);
  const bool cmyk = jpeg.out_color_space == JCS_CMYK;
  if (cmyk) image.notices.emplace_back("its CMYK colours were turned into RGB by formula, without a colour profile");
  const std::size_t channels = jpeg.out_color_space == JCS_GRAYSCALE ? 1 : 3;
  image.decode(channels, Element::uint8, [&](std::uint8_t* out) {
    jpeg_start_decompress(&jpeg);
    std::vector<std::uint8_t> inks(4 * image.width);
    for (std::size_t y = 0; y < image.height; ++y, out += channels * image.width) {
      JSAMPROW row = cmyk ? inks.data() : out;
      jpeg_read_scanlines(&jpeg, &row, 1);
      if (cmyk) cmyk_to_rgb(inks, jpeg.saw_Adobe_marker != FALSE, out);
    }
  });
  return image;
}

void encode_jpeg(const AtomicFile& file, const Painting& painting) {
  jpeg_error_mgr errors = throwing_errors();
  jpeg_compress_struct jpeg{.err = &errors};
  const std::unique_ptr<jpeg_compress_struct, decltype(&jpeg_destroy_compress)> closer(&jpeg, jpeg_destroy_compress);
  jpeg_create_compress(&jpeg);
  Destination destination(file);
  jpeg.dest = &destination;
  const Image& frame = painting.frame;
  jpeg.image_width = static_cast<JDIMENSION>(frame.width);
  jpeg.image_height = static_cast<JDIMENSION>(frame.height);
  jpeg.input_components = static_cast<int>(painting.palette.d);
  jpeg.in_color_space = painting.palette.d == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, 95, TRUE);
  // Flat colours meet at hard edges, which subsampled colour would smear.
  jpeg.comp_info[0].h_samp_factor = jpeg.comp_info[0].v_samp_factor = 1;
  jpeg_start_compress(&jpeg, TRUE);
  if (!frame.icc.empty()) {
    jpeg_write_icc_profile(&jpeg, reinterpret_cast<const JOCTET*>(frame.icc.data()),
                           static_cast<unsigned>(frame.icc.size()));
  }
  std::vector<std::uint8_t> memory;
  for (std::size_t y = 0; y < frame.height; ++y) {
    JSAMPROW row = painting.paint(y, memory);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
}

}  // namespace kmbench::data
