// Points that are too large for the card. They stay in host memory, in chunks. Some chunks are kept on the card, and
// the others pass through a few buffers: a thread fills them, on a stream of its own, ahead of the kernels.
#pragma once

#include "library/core/cuda/gpu.hpp"
#include "library/core/prepared.hpp"

namespace kmbench::engine::gpu {

class StreamedPoints final : public HostPoints {
 public:
  StreamedPoints(cuda::Gpu& gpu, const MatrixView& view, int threads);
  ~StreamedPoints() override;

  [[nodiscard]] bool is_streamed() const override { return true; }
  void for_each_chunk(const ChunkBody& body) override;
  /// One of the kept chunks.
  bool release_some() override;

 private:
  class Uploader;

  struct Chunk {
    std::size_t first;
    Points host;
    cuda::Array<std::byte> kept;
  };

  cuda::Gpu& gpu_;
  int threads_;
  std::vector<Chunk> chunks_;
  std::array<cuda::Array<std::byte>, 3> buffers_;
  std::unique_ptr<Uploader> uploader_;
};

}  // namespace kmbench::engine::gpu
