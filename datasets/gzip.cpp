#include "datasets/gzip.hpp"

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "kmbench/error.hpp"

namespace kmbench::data {

std::string gunzip(std::string_view bytes, std::string_view name, std::size_t limit, const Watch& watch) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  std::string text;
  std::vector<char> piece(1 << 18);
  while (true) {
    const auto offered = static_cast<uInt>(std::min(bytes.size(), piece.size()));
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = static_cast<uInt>(piece.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw InputError(
          fmt::format("{}: damaged gzip data: {}", name, stream.msg != nullptr ? stream.msg : "it ends early"));
    }
    bytes.remove_prefix(offered - stream.avail_in);
    text.append(piece.data(), piece.size() - stream.avail_out);
    if (text.size() > limit)
      throw InputError(
          fmt::format("{}: unpacks to more than {} bytes, which is all that there is room for", name, limit));
    if (watch) watch(text);
    if (status != Z_STREAM_END) continue;
    if (bytes.find_first_not_of('\0') == std::string_view::npos) return text;
    inflateReset(&stream);
  }
}

}  // namespace kmbench::data
