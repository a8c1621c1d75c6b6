#pragma once

#include <string_view>

namespace kmbench {

/// A file compiled into the program by `kmbench_embed` in CMake, so that the program runs from any folder.
struct EmbeddedFile {
  std::string_view name;
  std::string_view bytes;
};

}  // namespace kmbench
