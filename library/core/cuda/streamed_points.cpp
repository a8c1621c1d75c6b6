#include "library/core/cuda/streamed_points.hpp"

#include <condition_variable>
#include <thread>

namespace kmbench::engine::gpu {
namespace {

/// Shares of the free memory. What the kept chunks and the two buffers leave is for the work on them.
constexpr std::size_t chunks_in_memory = 12;
constexpr std::size_t kept_chunks = 7;
constexpr std::size_t most_chunk_bytes = std::size_t{512} << 20;

}  // namespace

/// Copies the chunks in turn, round and round, as far ahead as the buffers allow. So the first of a pass arrive while
/// the host ends the pass before.
class StreamedPoints::Uploader {
 public:
  Uploader(int ordinal, std::vector<Points> chunks, std::array<std::byte*, 2> buffers, int threads)
      : chunks_(std::move(chunks)),
        buffers_(buffers),
        thread_([=, this](const std::stop_token& stop) { serve(stop, ordinal, threads); }) {}

  /// Waits for the next chunk.
  const std::byte* next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return copied_ > used_ || error_; });
    if (error_) std::rethrow_exception(error_);
    return buffers_.at(used_ % 2);
  }

  /// Once no kernel reads that chunk any more.
  void give_back() { count(used_); }

 private:
  void count(std::size_t& counter) {
    const std::scoped_lock lock(mutex_);
    ++counter;
    changed_.notify_all();
  }

  void serve(const std::stop_token& stop, int ordinal, int threads) try {
    cuda::check(cudaSetDevice(ordinal), "starting the GPU");
    const cuda::Stream stream = cuda::make_stream(cudaStreamNonBlocking);
    cuda::Staging staging;
    const auto may_copy = [&] {
      std::unique_lock lock(mutex_);
      return changed_.wait(lock, stop, [&] { return copied_ < used_ + 2; }) && !stop.stop_requested();
    };
    for (std::size_t turn = 0; may_copy(); ++turn) {
      const Points& chunk = chunks_[turn % chunks_.size()];
      staging.upload({{buffers_.at(turn % 2), chunk.data, chunk.bytes()}}, stream.get(), threads);
      count(copied_);
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    error_ = std::current_exception();
    changed_.notify_all();
  }

  std::vector<Points> chunks_;
  std::array<std::byte*, 2> buffers_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::size_t copied_ = 0;
  std::size_t used_ = 0;
  std::exception_ptr error_;
  std::jthread thread_;
};

StreamedPoints::StreamedPoints(cuda::Gpu& gpu, const MatrixView& view, int threads)
    : HostPoints(view, threads), gpu_(gpu), threads_(threads) {
  const std::size_t share = gpu.room() / chunks_in_memory;
  const std::size_t rows = std::max<std::size_t>(1, std::min(share, most_chunk_bytes) / view.row_bytes());
  const std::size_t count = (view.n + rows - 1) / rows;
  const std::size_t kept = std::min(count - 1, kept_chunks * share / (rows * view.row_bytes()));
  for (cuda::Array<std::byte>& buffer : buffers_) buffer = cuda::Array<std::byte>(gpu, rows * view.row_bytes());
  for (std::size_t c = 0; c < count; ++c) {
    std::vector<std::byte> unused;
    Chunk& chunk = chunks_.emplace_back(Chunk{c * rows, read(c * rows, std::min(rows, view.n - c * rows), unused), {}});
    // The kept ones are spread among the others, so that the bus is never left idle for long.
    if ((c + 1) * kept / count == c * kept / count) continue;
    chunk.kept = cuda::Array<std::byte>(gpu, chunk.host.bytes());
    gpu.upload({{chunk.kept.get(), chunk.host.data, chunk.host.bytes()}}, threads);
  }
  gpu.synchronize();
}

StreamedPoints::~StreamedPoints() = default;

void StreamedPoints::for_each_chunk(const ChunkBody& body) try {
  if (!uploader_) {
    std::vector<Points> passing;
    for (const Chunk& chunk : chunks_) {
      if (chunk.kept.get() == nullptr) passing.push_back(chunk.host);
    }
    gpu_.synchronize();
    uploader_ = std::make_unique<Uploader>(gpu_.ordinal(), std::move(passing),
                                           std::array{buffers_[0].get(), buffers_[1].get()}, std::max(1, threads_ - 2));
  }
  for (const Chunk& chunk : chunks_) {
    const bool is_kept = chunk.kept.get() != nullptr;
    body(chunk.first, {is_kept ? chunk.kept.get() : uploader_->next(), chunk.host.type, chunk.host.n, chunk.host.d});
    if (is_kept) continue;
    gpu_.synchronize();
    uploader_->give_back();
  }
} catch (...) {
  // It is somewhere in the middle of a pass.
  uploader_.reset();
  throw;
}

bool StreamedPoints::release_some() {
  const auto kept = std::ranges::find_if(chunks_, [](const Chunk& chunk) { return chunk.kept.get() != nullptr; });
  if (kept == chunks_.end()) return false;
  uploader_.reset();
  kept->kept = {};
  return true;
}

}  // namespace kmbench::engine::gpu
