#include "impls/support/gl.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "impls/support/egl.hpp"

namespace kmbench::gl {
namespace {

class GlDevice final : public Device {
 public:
  DeviceStatus status() override {
    return {renderer().software ? Hardware::software : Hardware::gpu, renderer().name, renderer().unavailable};
  }

  /// NVIDIA's and Mesa's drivers answer this query. On others, running out shows as a failed allocation.
  std::size_t free_bytes() override {
    constexpr GLenum available_kilobytes_nvx = 0x9049;
    const int kilobytes = renderer().software ? 0 : limit(available_kilobytes_nvx);
    return glGetError() == GL_NO_ERROR && kilobytes > 0 ? static_cast<std::size_t>(kilobytes) << 10 : SIZE_MAX;
  }

  void rest() override {
    glFinish();
    cpu_device().rest();
  }
};

/// What the context has bound, so that a pass changes only what differs from the pass before.
struct Bindings {
  GLuint program = 0;
  GLuint framebuffer = 0;
  std::size_t active_unit = 0;
  std::array<GLuint, most_units> textures{};
  std::array<int, 3> viewport{};
};
Bindings bound;

template <class T>
bool changes(T& state, const T& wanted) {
  return std::exchange(state, wanted) != wanted;
}

void bind_framebuffer(GLuint name) {
  if (changes(bound.framebuffer, name)) glBindFramebuffer(GL_FRAMEBUFFER, name);
}

GLuint generated(void (*generate)(GLsizei, GLuint*)) {
  GLuint name = 0;
  generate(1, &name);
  return name;
}

void attach(GLuint program, GLenum kind, const std::string& source) {
  const GLuint shader = glCreateShader(kind);
  const char* text = source.c_str();
  glShaderSource(shader, 1, &text, nullptr);
  glCompileShader(shader);
  GLint compiled = 0;
  std::array<char, 1024> log{};
  glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  glGetShaderInfoLog(shader, log.size(), nullptr, log.data());
  glAttachShader(program, shader);
  glDeleteShader(shader);
  if (compiled == 0) throw std::runtime_error(fmt::format("OpenGL: compiling a shader: {}", log.data()));
}

}  // namespace

void check(const char* what) {
  const GLenum error = glGetError();
  if (error == GL_NO_ERROR) return;
  throw std::runtime_error(fmt::format(
      "OpenGL: {}: {}", what, error == GL_OUT_OF_MEMORY ? "out of memory" : fmt::format("error {:#x}", error)));
}

Device& device() {
  static GlDevice gl;
  return gl;
}

int limit(GLenum name) {
  GLint value = 0;
  glGetIntegerv(name, &value);
  return value;
}

// A deleted name may be given out again, so it must not pass for bound.
void delete_texture(GLuint name) {
  std::ranges::replace(bound.textures, name, 0U);
  glDeleteTextures(1, &name);
}

void delete_framebuffer(GLuint name) {
  if (bound.framebuffer == name) bound.framebuffer = 0;
  glDeleteFramebuffers(1, &name);
}

void delete_program(GLuint name) {
  if (bound.program == name) bound.program = 0;
  glDeleteProgram(name);
}

Texture::Texture(int side, int channels)
    : side_(side),
      format_(channels == 1 ? GL_RED : GL_RG),
      texture_(generated(glGenTextures)),
      framebuffer_(generated(glGenFramebuffers)) {
  bind_input(bound.active_unit);
  glTexImage2D(GL_TEXTURE_RECTANGLE, 0, channels == 1 ? GL_R32F : GL_RG32F, side, side, 0, format_, GL_FLOAT, nullptr);
  glTexParameteri(GL_TEXTURE_RECTANGLE, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glTexParameteri(GL_TEXTURE_RECTANGLE, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  bind_framebuffer(framebuffer_.get());
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_RECTANGLE, texture_.get(), 0);
  check("making a texture");
}

void Texture::upload(std::span<const float> values) const {
  bind_input(bound.active_unit);
  glTexSubImage2D(GL_TEXTURE_RECTANGLE, 0, 0, 0, side_, side_, format_, GL_FLOAT, values.data());
  check("uploading a texture");
}

void Texture::download(std::span<float> values) const {
  bind_framebuffer(framebuffer_.get());
  glReadPixels(0, 0, side_, side_, format_, GL_FLOAT, values.data());
  check("drawing or reading a texture");
}

void Texture::bind_input(std::size_t unit) const {
  if (!changes(bound.textures.at(unit), texture_.get())) return;
  if (changes(bound.active_unit, unit)) glActiveTexture(GL_TEXTURE0 + static_cast<GLenum>(unit));
  glBindTexture(GL_TEXTURE_RECTANGLE, texture_.get());
}

void Texture::draw(int size, int x, int y) const {
  bind_framebuffer(framebuffer_.get());
  if (changes(bound.viewport, {x, y, size})) glViewport(x, y, size, size);
  glDrawArrays(GL_TRIANGLES, 0, 3);
}

Program::Program(const std::string& vertex, const std::string& fragment, std::size_t inputs,
                 std::span<const char* const> uniforms)
    : program_(glCreateProgram()) {
  // The core profile draws nothing without a vertex array, even an empty one.
  static const GLuint no_vertices = generated(glGenVertexArrays);
  glBindVertexArray(no_vertices);
  attach(program_.get(), GL_VERTEX_SHADER, vertex);
  attach(program_.get(), GL_FRAGMENT_SHADER, fragment);
  glLinkProgram(program_.get());
  use();
  std::vector<GLint> units(inputs);
  std::iota(units.begin(), units.end(), 0);
  glUniform1iv(glGetUniformLocation(program_.get(), "inputs"), static_cast<GLsizei>(inputs), units.data());
  for (const char* name : uniforms) locations_.push_back(glGetUniformLocation(program_.get(), name));
  check("linking a program");
}

void Program::use() const {
  if (changes(bound.program, program_.get())) glUseProgram(program_.get());
}

}  // namespace kmbench::gl
