#include "library/core/cuda/gpu.hpp"

#include "library/core/cuda/device_points.hpp"

namespace kmbench::cuda {
namespace {

constexpr std::size_t driver_bytes = std::size_t{512} << 20;
constexpr std::size_t unasked_bytes = std::size_t{32} << 20;

}  // namespace

Gpu::Gpu(const ContextOptions& options)
    : ContextState(options), ordinal_(options.gpu), properties_(properties_of(options.gpu)), stream_(options.stream) {
  const Lock lock(*this);
  // Unlike the lock, this says why a card cannot be had.
  check(cudaSetDevice(ordinal_), "starting the GPU");
  if (stream_ == nullptr) {
    own_stream_ = make_stream();
    stream_ = own_stream_.get();
  }
  std::shared_ptr<Allocator> source = options.allocator;
  if (source == nullptr) {
    const auto pool = std::make_shared<Pool>(ordinal_, properties_);
    pool_ = pool.get();
    source = pool;
  }
  allocator_ = std::make_shared<Budget>(source, options.memory_limit);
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
  lanes_.clear();
  if (pool_ == nullptr) return;
  cudaStreamSynchronize(stream_);
  pool_->trim();
}

// The card does not count what another's allocator holds ready as free, so it is asked only for our own pool.
std::size_t Gpu::room() const {
  if (pool_ == nullptr) return allocator_->left();
  const std::size_t held = pool_->reserved_bytes();
  const std::size_t free = free_bytes(ordinal_) + held - std::min(held, allocator_->used());
  // The driver needs some for kernels and their stacks, and a pool grows in large steps.
  return std::min(allocator_->left(), free - std::min(free / 2, driver_bytes));
}

bool Gpu::has_room(std::size_t bytes, std::size_t /*input_bytes*/) const {
  if (bytes > allocator_->left()) return false;
  // Asking the card costs more than a small job does.
  return bytes <= unasked_bytes || pool_ == nullptr || bytes + allocator_->used() <= pool_->reserved_bytes() ||
         bytes <= room();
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
  return engine::gpu::prepare_points(*this, view, threads);
}

}  // namespace kmbench::cuda
