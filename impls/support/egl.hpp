#pragma once

#include <string>

namespace kmbench::gl {

struct Renderer {
  std::string name;
  bool software = false;
  std::string unavailable;  ///< the reason and the remedy; empty when there is a context
};

/// The first call makes a headless OpenGL 4.0 context current, for the life of the process: on a hardware device if
/// there is one, and otherwise on a software renderer. KMBENCH_GL=software asks for the latter.
const Renderer& renderer();

}  // namespace kmbench::gl
