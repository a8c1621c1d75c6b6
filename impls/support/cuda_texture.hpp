#pragma once

#include <span>

#include "impls/support/cuda.hpp"

namespace kmbench::cuda {

/// A square CUDA array of one or two float32 channels, with a texture object to read it and a surface to write it.
class Texture {
 public:
  Texture(int side, int channels)
      : side_(static_cast<std::size_t>(side)), row_bytes_(side_ * channels * sizeof(float)) {
    const cudaChannelFormatDesc format =
        cudaCreateChannelDesc(32, channels == 2 ? 32 : 0, 0, 0, cudaChannelFormatKindFloat);
    check(cudaMallocArray(&objects_->array, &format, side_, side_, cudaArraySurfaceLoadStore), "allocating a texture");
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = objects_->array;
    const cudaTextureDesc nearest_texel{};
    check(cudaCreateTextureObject(&objects_->input, &resource, &nearest_texel, nullptr), "making a texture object");
    check(cudaCreateSurfaceObject(&objects_->output, &resource), "making a surface object");
  }

  [[nodiscard]] int side() const { return static_cast<int>(side_); }
  [[nodiscard]] std::size_t texels() const { return side_ * side_; }
  [[nodiscard]] cudaTextureObject_t input() const { return objects_->input; }
  [[nodiscard]] cudaSurfaceObject_t output() const { return objects_->output; }

  void upload(std::span<const float> values) const {
    check(cudaMemcpy2DToArray(objects_->array, 0, 0, values.data(), row_bytes_, row_bytes_, side_,
                              cudaMemcpyHostToDevice),
          "uploading a texture");
  }
  void download(std::span<float> values) const {
    check(cudaMemcpy2DFromArray(values.data(), row_bytes_, objects_->array, 0, 0, row_bytes_, side_,
                                cudaMemcpyDeviceToHost),
          "reading a texture");
  }

 private:
  struct Objects : Immovable {
    cudaArray_t array = nullptr;
    cudaTextureObject_t input = 0;
    cudaSurfaceObject_t output = 0;

    ~Objects() {
      if (output != 0) cudaDestroySurfaceObject(output);
      if (input != 0) cudaDestroyTextureObject(input);
      cudaFreeArray(array);
    }
  };

  std::size_t side_;
  std::size_t row_bytes_;
  std::unique_ptr<Objects> objects_ = std::make_unique<Objects>();
};

}  // namespace kmbench::cuda
