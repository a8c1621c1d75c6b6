#include "library/core/cuda/gpu.hpp"

#include <fmt/core.h>

#include "kmbench/error.hpp"
#include "library/core/cuda/device_points.hpp"

namespace kmbench::cuda {
namespace {

constexpr std::size_t driver_bytes = std::size_t{512} << 20;
constexpr std::size_t unasked_bytes = std::size_t{32} << 20;

}  // namespace

Gpu::Gpu(const ContextOptions& options)
    : ContextState(options), ordinal_(options.gpu), properties_(properties_of(options.gpu)) {
  const Lock lock(*this);
  // Unlike the lock, this says why a card cannot be had.
  check(cudaSetDevice(ordinal_), "starting the GPU");
  allocator_ = std::make_shared<Budget>(ordinal_, properties_, options.memory_limit);
  adopt(options);
  mailbox_ = allocate_pinned(mailbox_bytes);
}

// The members go while their card is still the current one.
Gpu::~Gpu() {
  const Lock lock(*this);
  lanes_.clear();
  cudaStreamSynchronize(stream_);
  mailbox_.reset();
  staging_ = {};
  allocator_.reset();
  own_stream_.reset();
}

void Gpu::adopt(const ContextOptions& options) {
  ContextState::adopt(options);
  if (options.stream == nullptr && !own_stream_) own_stream_ = make_stream();
  stream_ = options.stream != nullptr ? options.stream : own_stream_.get();
  allocator_->set_caller(options.allocator);
}

// A wrong guess would otherwise end the process, or spoil the card for it.
void Gpu::require_place(const void* address, Memory memory, const char* what) const {
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, address), "asking where an array is");
  if (memory == Memory::host) {
    if (found.type == cudaMemoryTypeDevice)
      throw InputError(fmt::format("{} are in GPU memory; say so with Memory::device", what));
  } else if (found.type == cudaMemoryTypeUnregistered) {
    throw InputError(fmt::format("{} are not in GPU memory; say so with Memory::host", what));
  } else if (found.type == cudaMemoryTypeDevice && found.device != ordinal_) {
    throw InputError(fmt::format("{} are on GPU {}, and the context is for GPU {}", what, found.device, ordinal_));
  }
}

void Gpu::trim_pool(std::size_t kept) {
  if (kept > 0 && allocator_->pool().idle_bytes() <= kept) return;
  lanes_.clear();
  cudaStreamSynchronize(stream_);
  allocator_->pool().trim();
}

std::size_t Gpu::room_with(std::size_t spare) const {
  const std::size_t free = free_bytes(ordinal_) + allocator_->pool().idle_bytes() + spare;
  // The driver needs some for kernels and their stacks, and a pool grows in large steps.
  return std::min(allocator_->left(), free - std::min(free / 2, driver_bytes));
}

// The card does not count what the caller's allocator holds ready as free.
std::size_t Gpu::room() const {
  const std::optional<std::size_t> spare = allocator_->caller() != nullptr ? allocator_->caller()->spare_bytes() : 0;
  return spare ? room_with(*spare) : allocator_->left();
}

bool Gpu::has_room(std::size_t bytes, std::size_t /*input_bytes*/) const {
  if (bytes > allocator_->left()) return false;
  // Asking the card costs more than a small job does, and asking the caller's allocator may cost more still.
  return bytes <= unasked_bytes || bytes <= allocator_->pool().idle_bytes() || bytes <= room_with(0) || bytes <= room();
}

std::vector<Context> Gpu::lanes(std::size_t count) {
  // Their streams do not wait for this one, on which the caller may have queued the points.
  synchronize();
  while (lanes_.size() < count)
    lanes_.emplace_back(
        ContextOptions{.backend = Backend::cuda, .gpu = ordinal_, .allocator = allocator_, .threads = 1});
  return {lanes_.begin(), lanes_.begin() + static_cast<std::ptrdiff_t>(count)};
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
  if (view.is_sparse()) throw InputError("sparse rows are clustered on the CPU; use a context with Backend::cpu");
  return engine::gpu::prepare_points(*this, view, threads);
}

}  // namespace kmbench::cuda
