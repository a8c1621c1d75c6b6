// OpenGL's status check and resources, for passes that draw one float32 texture from others.
#pragma once

#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kmbench/solver.hpp"

namespace kmbench::gl {

/// Throws std::runtime_error, naming `what`, if any call since the last check failed.
void check(const char* what);

Device& device();
int limit(GLenum name);

/// The most textures that one pass reads here.
inline constexpr std::size_t most_units = 32;

/// Owns an OpenGL name.
template <void (*Delete)(GLuint)>
class Name {
 public:
  explicit Name(GLuint name) : name_(name) {}
  Name(Name&& other) noexcept : name_(std::exchange(other.name_, 0)) {}
  Name& operator=(Name&& other) noexcept {
    std::swap(name_, other.name_);
    return *this;
  }
  Name(const Name&) = delete;
  Name& operator=(const Name&) = delete;
  ~Name() { Delete(name_); }

  [[nodiscard]] GLuint get() const { return name_; }

 private:
  GLuint name_;
};

void delete_texture(GLuint name);
void delete_framebuffer(GLuint name);
void delete_program(GLuint name);

/// A square rectangle texture of one or two channels, which can be drawn to.
class Texture {
 public:
  Texture(int side, int channels);

  [[nodiscard]] int side() const { return side_; }
  [[nodiscard]] std::size_t texels() const { return static_cast<std::size_t>(side_) * static_cast<std::size_t>(side_); }

  void upload(std::span<const float> values) const;
  void download(std::span<float> values) const;
  void bind_input(std::size_t unit) const;
  /// Runs the program in use over the square of `size` texels whose corner is (x, y).
  void draw(int size, int x = 0, int y = 0) const;

 private:
  int side_;
  GLenum format_;
  Name<delete_texture> texture_;
  Name<delete_framebuffer> framebuffer_;
};

/// Its array of samplers `inputs` reads texture units 0, 1, and so on.
class Program {
 public:
  /// `uniforms` names the others, which `set` then takes by their place in that list. Throws std::runtime_error with
  /// the compiler's log.
  Program(const std::string& vertex, const std::string& fragment, std::size_t inputs,
          std::span<const char* const> uniforms);

  void use() const;
  void set(std::size_t uniform, int value) const { glUniform1i(locations_[uniform], value); }
  void set(std::size_t uniform, std::span<const float> values) const {
    glUniform1fv(locations_[uniform], static_cast<GLsizei>(values.size()), values.data());
  }

 private:
  Name<delete_program> program_;
  std::vector<GLint> locations_;
};

}  // namespace kmbench::gl
