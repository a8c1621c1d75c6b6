// `glsl`: the passes of Shalom, Dash and Tue as they wrote them, in OpenGL fragment shaders.
#include <fmt/core.h>

#include <map>
#include <tuple>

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

/// Each variant is compiled once, in the warm-up, and lasts as long as the context.
const gl::Program& use(std::string_view file, std::size_t count, bool carry = false) {
  static auto& programs = *new std::map<std::tuple<std::string_view, std::size_t, bool>, gl::Program>;
  auto found = programs.find({file, count, carry});
  if (found == programs.end()) {
    gl::Program program(source_of("cover.glsl", 0, false), source_of(file, count, carry), count + (carry ? 1 : 0));
    found = programs.emplace(std::tuple{file, count, carry}, std::move(program)).first;
  }
  found->second.use();
  return found->second;
}

const gl::Program& use(std::string_view file, std::span<const Texture> inputs, const Texture* carry) {
  for (std::size_t unit = 0; unit < inputs.size(); ++unit) inputs[unit].bind_input(unit);
  if (carry != nullptr) carry->bind_input(inputs.size());
  return use(file, inputs.size(), carry != nullptr);
}

const gl::Program& use(std::string_view file, const Texture& first, const Texture& second) {
  first.bind_input(0);
  second.bind_input(1);
  return use(file, 2);
}

struct Shaders {
  using Texture = gl::Texture;

  static std::size_t most_inputs() {
    static const auto units = static_cast<std::size_t>(std::min(gl::limit(GL_MAX_TEXTURE_IMAGE_UNITS), 32));
    return units;
  }

  static void distance(std::span<const Texture> columns, const float* centre, const Texture* carry, bool last,
                       Texture& out) {
    const gl::Program& program = use("distance.glsl", columns, carry);
    program.set("centre", {centre, columns.size()});
    program.set("last", last ? 1 : 0);
    out.draw(out.side());
  }

  static void minimum(std::span<const Texture> distances, std::size_t first, const Texture* carry, Texture& out) {
    use("minimum.glsl", distances, carry).set("first", static_cast<int>(first));
    out.draw(out.side());
  }

  static void group(const Texture& distances, const Texture& least, std::size_t cluster, std::size_t n, Texture& out) {
    const gl::Program& program = use("group.glsl", distances, least);
    program.set("cluster", static_cast<int>(cluster));
    program.set("side", out.side());
    program.set("points", static_cast<int>(n));
    out.draw(out.side());
  }

  static void pick(const Texture& members, const Texture& column, Texture& out) {
    use("pick.glsl", members, column);
    out.draw(out.side());
  }

  static void reduce(const Texture& values, int size, Texture& out) {
    use("reduce.glsl", {&values, 1}, nullptr).set("size", size);
    out.draw((size + 1) / 2);
  }

  static void divide(const Texture& sum, const Texture& count, bool truncates, std::size_t at, Texture& centres) {
    use("divide.glsl", sum, count).set("truncates", truncates ? 1 : 0);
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
