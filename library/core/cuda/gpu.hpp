// A context on a CUDA card: its stream, its memory, and the arrays in that memory.
#pragma once

#include <optional>
#include <span>

#include "library/core/context.hpp"
#include "library/core/cuda/budget.hpp"
#include "library/core/cuda/card.hpp"
#include "library/core/cuda/pool.hpp"
#include "library/core/cuda/staging.hpp"

namespace kmbench::cuda {

/// The caller must hold the context's lock while it uses this.
class Gpu final : public engine::ContextState {
 public:
  /// For a card that works.
  explicit Gpu(const ContextOptions& options);
  ~Gpu() override;

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] const cudaDeviceProp& properties() const { return properties_; }
  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  void synchronize() const { check(cudaStreamSynchronize(stream_), "waiting for the GPU"); }

  [[nodiscard]] Allocator& allocator() const { return *allocator_; }
  [[nodiscard]] std::size_t peak_bytes() const { return allocator_->pool().peak_bytes(); }
  [[nodiscard]] std::size_t pool_bytes() const override { return allocator_->pool().reserved_bytes(); }
  void trim_pool(std::size_t kept) override;
  void adopt(const ContextOptions& options) override;
  void require_place(const void* address, Memory memory, const char* what) const override;

  /// How much more can be allocated.
  [[nodiscard]] std::size_t room() const;
  [[nodiscard]] bool has_room(std::size_t bytes, std::size_t input_bytes) const override;
  /// They are kept for the next call, until the pool is trimmed.
  std::vector<Context> lanes(std::size_t count) override;

  /// Both return when every copy is complete.
  void upload(std::initializer_list<Copy> copies, int threads = 1) { staging_.upload(copies, stream_, threads); }
  void download(std::initializer_list<Copy> copies, int threads = 1) { staging_.download(copies, stream_, threads); }

  /// Pinned memory that a kernel can write a small result into.
  template <class T>
  [[nodiscard]] T* mailbox() const {
    return reinterpret_cast<T*>(mailbox_.get());
  }

  /// The same for a flag, which no use of the mailbox overwrites.
  [[nodiscard]] int* flag() const { return reinterpret_cast<int*>(mailbox_.get() + mailbox_bytes) - 1; }

  /// Whether a kernel may start before the last has ended. All are built alike, so any one can answer for the rest.
  bool launches_early(const void* kernel);

  std::unique_ptr<engine::Prepared> prepare(const MatrixView& view, int threads) override;

 private:
  [[nodiscard]] std::size_t room_with(std::size_t spare) const;
  int enter() noexcept override { return select_card(ordinal_); }
  void leave(int before) noexcept override {
    if (before != ordinal_) select_card(before);
  }

  int ordinal_;
  cudaDeviceProp properties_;
  Stream own_stream_;
  cudaStream_t stream_ = nullptr;
  std::shared_ptr<Budget> allocator_;
  std::vector<Context> lanes_;
  Staging staging_;
  Pinned mailbox_;
  std::optional<bool> launches_early_;
};

/// For a context whose backend is CUDA.
inline Gpu& gpu_of(engine::ContextState& context) { return static_cast<Gpu&>(context); }

/// An array in a context's device memory, uninitialised.
template <class T>
class Array {
 public:
  Array() = default;
  Array(const Gpu& gpu, std::size_t size) : size_(size) {
    const Release release{&gpu, size > 0 ? bytes() : 1};
    memory_ = {static_cast<T*>(gpu.allocator().allocate(release.bytes, gpu.stream())), release};
  }
  /// Queues a copy of a small array. The host's must last until the stream is next idle, if it is pinned.
  Array(const Gpu& gpu, std::span<const T> host) : Array(gpu, host.size()) {
    check(cudaMemcpyAsync(get(), host.data(), bytes(), cudaMemcpyHostToDevice, gpu.stream()), "copy to the GPU");
  }

  [[nodiscard]] T* get() const { return memory_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  void zero() { check(cudaMemsetAsync(get(), 0, bytes(), memory_.get_deleter().gpu->stream()), "clearing GPU memory"); }

 private:
  struct Release {
    const Gpu* gpu;
    std::size_t bytes;

    void operator()(void* memory) const { gpu->allocator().release(memory, bytes, gpu->stream()); }
  };

  std::unique_ptr<T, Release> memory_;
  std::size_t size_ = 0;
};

/// Arrays of any types that end together.
class Arrays {
 public:
  explicit Arrays(const Gpu& gpu) : gpu_(&gpu) {}

  template <class T>
  T* add(std::size_t size, bool zeroed = false) {
    Array<std::byte>& array = arrays_.emplace_back(*gpu_, size * sizeof(T));
    if (zeroed) array.zero();
    return reinterpret_cast<T*>(array.get());
  }

  void clear() { arrays_.clear(); }

 private:
  const Gpu* gpu_;
  std::vector<Array<std::byte>> arrays_;
};

/// Makes a CUB call twice, as CUB asks: once to size its workspace, and once to do the work.
template <class Call>
void with_workspace(const Gpu& gpu, const char* what, const Call& call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes), what);
  const Array<std::byte> workspace(gpu, bytes);
  check(call(workspace.get(), bytes), what);
}

}  // namespace kmbench::cuda
