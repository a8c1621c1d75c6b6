#include "impls/support/egl.hpp"

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <string_view>

#include "impls/support/gl.hpp"

namespace kmbench::gl {
namespace {

constexpr EGLint most_devices = 32;

bool is_software(std::string_view name) {
  return std::ranges::any_of(std::array{"llvmpipe", "softpipe", "SwiftShader", "SWR", "Software"},
                             [&](const char* part) { return name.find(part) != std::string_view::npos; });
}

bool make_current(EGLDisplay display) {
  if (eglInitialize(display, nullptr, nullptr) == EGL_FALSE || eglBindAPI(EGL_OPENGL_API) == EGL_FALSE) return false;
  constexpr std::array<EGLint, 7> wanted{
      EGL_CONTEXT_MAJOR_VERSION,           4,       EGL_CONTEXT_MINOR_VERSION, 0, EGL_CONTEXT_OPENGL_PROFILE_MASK,
      EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT, EGL_NONE};
  EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, wanted.data());
  return context != EGL_NO_CONTEXT && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context) == EGL_TRUE;
}

bool asked_for_software() {
  const char* choice = std::getenv("KMBENCH_GL");
  return choice != nullptr && std::string_view(choice) == "software";
}

/// Whether CUDA_VISIBLE_DEVICES, which a batch system sets to say which cards are ours, allows an NVIDIA device.
bool is_ours(EGLDeviceEXT device) {
  const auto query_text =
      reinterpret_cast<PFNEGLQUERYDEVICESTRINGEXTPROC>(eglGetProcAddress("eglQueryDeviceStringEXT"));
  const auto query = reinterpret_cast<PFNEGLQUERYDEVICEATTRIBEXTPROC>(eglGetProcAddress("eglQueryDeviceAttribEXT"));
  const char* extensions = query_text(device, EGL_EXTENSIONS);
  if (std::getenv("CUDA_VISIBLE_DEVICES") == nullptr || extensions == nullptr ||
      std::string_view(extensions).find("EGL_NV_device_cuda") == std::string_view::npos) {
    return true;
  }
  EGLAttrib ordinal = -1;
  return query(device, EGL_CUDA_DEVICE_NV, &ordinal) == EGL_TRUE && ordinal == 0;
}

Renderer open_renderer() {
  std::array<EGLDeviceEXT, most_devices> devices{};
  EGLint count = 0;
  const auto list = reinterpret_cast<PFNEGLQUERYDEVICESEXTPROC>(eglGetProcAddress("eglQueryDevicesEXT"));
  if (list == nullptr || list(most_devices, devices.data(), &count) == EGL_FALSE) count = 0;
  for (const bool software : {asked_for_software(), true}) {
    for (EGLDeviceEXT device : std::span(devices).first(static_cast<std::size_t>(count))) {
      if (!is_ours(device)) continue;
      EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, nullptr);
      if (make_current(display)) {
        const std::string name = reinterpret_cast<const char*>(glGetString(GL_RENDERER));
        if (is_software(name) == software) return {name, software};
        eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
      }
      eglTerminate(display);
    }
  }
  return {.unavailable =
              "no EGL device offers OpenGL 4.0; install your GPU's driver, or libegl-mesa0 and libgl1-mesa-dri"};
}

}  // namespace

const Renderer& renderer() {
  static const Renderer opened = open_renderer();
  return opened;
}

}  // namespace kmbench::gl
