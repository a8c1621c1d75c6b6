#include "datasets/image/tiff_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

// Before version 4.5 libtiff has one error handler for the whole process.
thread_local std::array<char, 256> complaint;

void catch_complaints() {
  complaint.front() = '\0';
  TIFFSetWarningHandler(nullptr);
  TIFFSetErrorHandler([](const char* /*module*/, const char* format, va_list values) {
    static_cast<void>(std::vsnprintf(complaint.data(), complaint.size(), format, values));
  });
}

}  // namespace

TiffFile::TiffFile(std::string_view bytes) : source_{bytes}, context_("bad TIFF data") {
  catch_complaints();
  const auto read = [](thandle_t handle, void* out, tmsize_t count) {
    auto& [all, at] = *static_cast<Source*>(handle);
    const std::size_t copied =
        all.copy(static_cast<char*>(out), static_cast<std::size_t>(count), std::min<std::size_t>(at, all.size()));
    at += copied;
    return static_cast<tmsize_t>(copied);
  };
  const auto seek = [](thandle_t handle, toff_t offset, int whence) -> toff_t {
    auto& [all, at] = *static_cast<Source*>(handle);
    if (whence == SEEK_END) at = all.size();
    return at = whence == SEEK_SET ? offset : at + offset;
  };
  const auto size = [](thandle_t handle) -> toff_t { return static_cast<Source*>(handle)->bytes.size(); };
  const auto map = [](thandle_t handle, void** start, toff_t* length) {
    const std::string_view all = static_cast<Source*>(handle)->bytes;
    *start = const_cast<char*>(all.data());
    *length = all.size();
    return 1;
  };
  tiff_ = TIFFClientOpen(
      "image", "r", &source_, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, seek,
      [](thandle_t) { return 0; }, size, map, [](thandle_t, void*, toff_t) {});
  check(tiff_ != nullptr);
}

TiffFile::TiffFile(const AtomicFile& file, bool big) : context_("cannot write " + file.path().string()) {
  catch_complaints();
  const int own = dup(file.descriptor());
  tiff_ = TIFFFdOpen(own, "image", big ? "w8" : "w");
  if (tiff_ == nullptr) close(own);
  check(tiff_ != nullptr);
}

void TiffFile::check(bool fine) const {
  if (fine) return;
  throw InputError(fmt::format("{}: {}", context_, complaint.front() != '\0' ? complaint.data() : "it is incomplete"));
}

}  // namespace kmbench::data
