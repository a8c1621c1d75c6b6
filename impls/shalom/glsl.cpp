// `glsl`: the passes of Shalom, Dash and Tue as they wrote them, in OpenGL fragment shaders.
#include <fmt/core.h>

#include <array>
#include <vector>

#include "impls/shalom/texture_solver.hpp"
#include "impls/support/egl.hpp"
#include "impls/support/gl.hpp"
#include "kmbench/embedded.hpp"

namespace kmbench {
std::span<const EmbeddedFile> shader_files();
}

namespace kmbench::shalom {
namespace {

using gl::Texture;

std::string source_of(std::string_view file, std::size_t count, bool carry) {
  const auto found = std::ranges::find(shader_files(), file, &EmbeddedFile::name);
  return fmt::format("#version 400 core\n#define COUNT {}\n#define CARRY {:d}\n{}", count, carry, found->bytes);
}

/// A fragment shader. Its variant for each number of inputs is compiled once, in the warm-up.
class Shader {
 public:
  Shader(std::string_view file, std::vector<const char*> uniforms) : file_(file), uniforms_(std::move(uniforms)) {}

  /// Binds the inputs and the program, and sets the uniforms in the order in which they were named.
  template <class... Values>
  void use(std::span<const Texture> inputs, const Texture* carry, const Values&... values) {
    for (std::size_t unit = 0; unit < inputs.size(); ++unit) inputs[unit].bind_input(unit);
    if (carry != nullptr) carry->bind_input(inputs.size());
    use_variant(inputs.size(), carry != nullptr, values...);
  }

  template <class... Values>
  void use(const Texture& first, const Texture& second, const Values&... values) {
    first.bind_input(0);
    second.bind_input(1);
    use_variant(2, false, values...);
  }

 private:
  template <class... Values>
  void use_variant(std::size_t count, bool carry, const Values&... values) {
    const gl::Program*& program = variants_.at(count).at(carry ? 1 : 0);
    if (program == nullptr) {
      program = new gl::Program(source_of("cover.glsl", 0, false), source_of(file_, count, carry),
                                count + (carry ? 1 : 0), uniforms_);
    }
    program->use();
    [[maybe_unused]] std::size_t place = 0;
    (program->set(place++, values), ...);
  }

  std::string_view file_;
  std::vector<const char*> uniforms_;
  std::array<std::array<const gl::Program*, 2>, gl::most_units + 1> variants_{};  ///< they go with the context
};

struct Shaders {
  using Texture = gl::Texture;

  static std::size_t most_inputs() {
    static const auto units = std::min(static_cast<std::size_t>(gl::limit(GL_MAX_TEXTURE_IMAGE_UNITS)), gl::most_units);
    return units;
  }

  static void distance(std::span<const Texture> columns, const float* centre, const Texture* carry, bool last,
                       Texture& out) {
    static Shader shader("distance.glsl", {"centre", "last"});
    shader.use(columns, carry, std::span(centre, columns.size()), last ? 1 : 0);
    out.draw(out.side());
  }

  static void minimum(std::span<const Texture> distances, std::size_t first, const Texture* carry, Texture& out) {
    static Shader shader("minimum.glsl", {"first"});
    shader.use(distances, carry, static_cast<int>(first));
    out.draw(out.side());
  }

  static void group(const Texture& distances, const Texture& least, std::size_t cluster, std::size_t n, Texture& out) {
    static Shader shader("group.glsl", {"cluster", "side", "points"});
    shader.use(distances, least, static_cast<int>(cluster), out.side(), static_cast<int>(n));
    out.draw(out.side());
  }

  static void pick(const Texture& members, const Texture& column, Texture& out) {
    static Shader shader("pick.glsl", {});
    shader.use(members, column);
    out.draw(out.side());
  }

  static void reduce(const Texture& values, int size, Texture& out) {
    static Shader shader("reduce.glsl", {"size"});
    shader.use({&values, 1}, nullptr, size);
    out.draw((size + 1) / 2);
  }

  static void divide(const Texture& sum, const Texture& count, bool truncates, std::size_t at, Texture& centres) {
    static Shader shader("divide.glsl", {"truncates"});
    shader.use(sum, count, truncates ? 1 : 0);
    centres.draw(1, static_cast<int>(at) % centres.side(), static_cast<int>(at) / centres.side());
  }

  static void finish() {
    glFinish();
    gl::check("a pass");
  }
};

Needs needs(const Shape& shape) {
  Needs all = texture_needs(shape, gl::limit(GL_MAX_RECTANGLE_TEXTURE_SIZE));
  if (gl::renderer().software) all.host_bytes += all.device_bytes;
  return all;
}

const Registration registration({
    .name = "glsl",
    .source = "Shalom, Dash and Tue",
    .summary = "fragment shaders; a distance and a group texture for each cluster, summed by ping-pong reduction",
    .device = gl::device,
    .precision = Precision::float32,
    .needs = needs,
    .make = kmeans_solver<TextureSolver<Shaders>>,
});

}  // namespace
}  // namespace kmbench::shalom
