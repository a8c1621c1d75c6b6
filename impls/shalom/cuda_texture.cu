// `cuda-texture`: the passes of Shalom, Dash and Tue on CUDA's texture and surface objects. Each kernel is the shader
// of the same name in shaders/.
#include "impls/shalom/texture_solver.hpp"
#include "impls/support/cuda_texture.hpp"

namespace kmbench::shalom {
namespace {

using Input = cudaTextureObject_t;
constexpr unsigned units = 32;

struct Inputs {
  Input at[units];
  float centre[units];
  unsigned count;
  Input carry;  ///< 0 for none
};

/// The square that a pass writes, with a thread for each texel.
struct Target {
  cudaSurfaceObject_t surface;
  int size;

  __device__ static int x() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }
  __device__ static int y() { return static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y); }
  template <class T>
  __device__ void write(T value) const {
    if (x() < size && y() < size) surf2Dwrite(value, surface, x() * static_cast<int>(sizeof(T)), y());
  }
};

template <class T = float>
__device__ T texel(Input texture, int x = Target::x(), int y = Target::y()) {
  return tex2D<T>(texture, static_cast<float>(x), static_cast<float>(y));
}

__global__ void distance_kernel(Target out, const __grid_constant__ Inputs columns, bool last) {
  float sum = columns.carry != 0 ? texel(columns.carry) : 0;
  for (unsigned c = 0; c < columns.count; ++c) {
    const float difference = texel(columns.at[c]) - columns.centre[c];
    sum += difference * difference;
  }
  out.write(last ? sqrtf(sum) : sum);
}

__global__ void minimum_kernel(Target out, const __grid_constant__ Inputs distances, std::size_t first) {
  float2 least = distances.carry != 0 ? texel<float2>(distances.carry) : float2{INFINITY, 0};
  for (unsigned j = 0; j < distances.count; ++j) {
    const float candidate = texel(distances.at[j]);
    if (candidate < least.x) least = {candidate, static_cast<float>(first + j)};
  }
  out.write(least);
}

__global__ void group_kernel(Target out, Input distances, Input minimum, float cluster, std::size_t n) {
  const auto least = texel<float2>(minimum);
  const bool real = static_cast<std::size_t>(Target::y()) * out.size + Target::x() < n;
  out.write(real && least.x == texel(distances) && least.y == cluster ? 1.0F : 0.0F);
}

__global__ void pick_kernel(Target out, Input members, Input column) { out.write(texel(members) * texel(column)); }

__global__ void reduce_kernel(Target out, Input values, int size) {
  const auto value = [&](int right, int down) {
    const int x = 2 * Target::x() + right;
    const int y = 2 * Target::y() + down;
    return x < size && y < size ? texel(values, x, y) : 0;
  };
  out.write((value(0, 0) + value(1, 0)) + (value(0, 1) + value(1, 1)));
}

__global__ void divide_kernel(cudaSurfaceObject_t centres, int x, int y, Input sum, Input count, bool truncates) {
  if (texel(count) == 0) return;
  const float mean = texel(sum) / texel(count);
  surf2Dwrite(truncates ? truncf(mean) : mean, centres, x * static_cast<int>(sizeof(float)), y);
}

struct Kernels {
  using Texture = cuda::Texture;

  template <class... Parameters, class... Arguments>
  static void draw(void (*kernel)(Target, Parameters...), const Texture& out, int size, const Arguments&... arguments) {
    const unsigned blocks = cuda::blocks_for(size, 16);
    kernel<<<dim3(blocks, blocks), dim3(16, 16)>>>({out.output(), size}, arguments...);
  }

  static Inputs inputs_of(std::span<const Texture> textures, const Texture* carry) {
    Inputs inputs{{}, {}, static_cast<unsigned>(textures.size()), carry != nullptr ? carry->input() : 0};
    std::ranges::transform(textures, inputs.at, &Texture::input);
    return inputs;
  }

  static std::size_t most_inputs() { return units; }

  static void distance(std::span<const Texture> columns, const float* centre, const Texture* carry, bool last,
                       Texture& out) {
    Inputs inputs = inputs_of(columns, carry);
    std::copy_n(centre, columns.size(), inputs.centre);
    draw(distance_kernel, out, out.side(), inputs, last);
  }
  static void minimum(std::span<const Texture> distances, std::size_t first, const Texture* carry, Texture& out) {
    draw(minimum_kernel, out, out.side(), inputs_of(distances, carry), first);
  }
  static void group(const Texture& distances, const Texture& least, std::size_t cluster, std::size_t n, Texture& out) {
    draw(group_kernel, out, out.side(), distances.input(), least.input(), static_cast<float>(cluster), n);
  }
  static void pick(const Texture& members, const Texture& column, Texture& out) {
    draw(pick_kernel, out, out.side(), members.input(), column.input());
  }
  static void reduce(const Texture& values, int size, Texture& out) {
    draw(reduce_kernel, out, (size + 1) / 2, values.input(), size);
  }
  static void divide(const Texture& sum, const Texture& count, bool truncates, std::size_t at, Texture& centres) {
    const auto place = static_cast<int>(at);
    divide_kernel<<<1, 1>>>(centres.output(), place % centres.side(), place / centres.side(), sum.input(),
                            count.input(), truncates);
  }
  static void finish() {
    cuda::check_launch("a pass");
    cuda::synchronize();
  }
};

Needs needs(const Shape& shape) {
  if (shape.d + 2 * shape.k > 1'000'000) return {"it needs more texture objects than CUDA allows"};
  return texture_needs(shape, cuda::properties().maxSurface2D[1]);
}

const Registration registration({
    .name = "cuda-texture",
    .source = "Shalom, Dash and Tue",
    .summary = "the same passes as glsl, on CUDA texture and surface objects",
    .device = cuda::device,
    .precision = Precision::float32,
    .promise = Verdict::close,
    .needs = needs,
    .make = kmeans_solver<TextureSolver<Kernels>>,
});

}  // namespace
}  // namespace kmbench::shalom
