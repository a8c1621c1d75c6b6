// An open TIFF file, with libtiff's errors as exceptions.
#pragma once

#include <tiffio.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "datasets/files.hpp"
#include "library/core/immovable.hpp"

namespace kmbench::data {

class TiffFile : Immovable {
 public:
  explicit TiffFile(std::string_view bytes);
  /// `big` is BigTIFF, for more than 4 GB.
  TiffFile(const AtomicFile& file, bool big);
  ~TiffFile() { TIFFClose(tiff_); }

  [[nodiscard]] TIFF* get() const { return tiff_; }
  /// Throws InputError, with libtiff's last complaint, unless `fine`.
  void check(bool fine) const;

  /// The tag's value or its default, or else `otherwise`. T must be the type that libtiff has for it.
  template <class T>
  [[nodiscard]] T field(std::uint32_t tag, T otherwise = {}) const {
    TIFFGetFieldDefaulted(tiff_, tag, &otherwise);
    return otherwise;
  }

  template <class... Values>
  void set(std::uint32_t tag, Values... values) const {
    check(TIFFSetField(tiff_, tag, values...) == 1);
  }

 private:
  struct Source {
    std::string_view bytes;
    std::uint64_t at = 0;
  } source_;
  std::string context_;
  TIFF* tiff_ = nullptr;
};

}  // namespace kmbench::data
