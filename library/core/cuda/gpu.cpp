#include "library/core/cuda/gpu.hpp"

#include "library/core/cuda/device_points.hpp"

namespace kmbench::cuda {

Gpu::Gpu(const ContextOptions& options)
    : ContextState(options),
      ordinal_(options.gpu),
      properties_(properties_of(options.gpu)),
      stream_(options.stream),
      allocator_(options.allocator) {
  const Lock lock(*this);
  // Unlike the lock, this says why a card cannot be had.
  check(cudaSetDevice(ordinal_), "starting the GPU");
  if (stream_ == nullptr) {
    own_stream_ = make_stream();
    stream_ = own_stream_.get();
  }
  if (allocator_ == nullptr) {
    const auto pool = std::make_shared<Pool>(ordinal_, properties_);
    pool_ = pool.get();
    allocator_ = pool;
  }
  mailbox_ = allocate_pinned(mailbox_bytes);
}

// The members go while their card is still the current one.
Gpu::~Gpu() {
  const Lock lock(*this);
  trim_pool();
  mailbox_.reset();
  staging_ = {};
  allocator_.reset();
  own_stream_.reset();
}

void Gpu::trim_pool() {
  if (pool_ == nullptr) return;
  cudaStreamSynchronize(stream_);
  pool_->trim();
}

bool Gpu::launches_early(const void* kernel) {
  if (!launches_early_) {
    cudaFuncAttributes built{};
    check(cudaFuncGetAttributes(&built, kernel), "asking about a kernel");
    launches_early_ = built.ptxVersion >= 90;
  }
  return *launches_early_;
}

std::unique_ptr<engine::Prepared> Gpu::prepare(const MatrixView& view, int threads) {
  return std::make_unique<engine::gpu::DevicePoints>(*this, view, threads);
}

}  // namespace kmbench::cuda
