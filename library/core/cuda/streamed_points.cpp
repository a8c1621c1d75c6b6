#include "library/core/cuda/streamed_points.hpp"

#include <condition_variable>
#include <thread>

namespace kmbench::engine::gpu {
namespace {

/// Shares of the free memory. What the kept chunks and the buffers leave is for the work on them.
constexpr std::size_t chunks_in_memory = 16;
constexpr std::size_t kept_chunks = 9;
constexpr std::size_t most_chunk_bytes = std::size_t{512} << 20;

}  // namespace

/// Copies the chunks in turn, round and round, as far ahead as the buffers allow. So the first of a pass arrive while
/// the host ends the pass before.
class StreamedPoints::Uploader {
 public:
  Uploader(int ordinal, std::vector<Points> chunks, std::span<cuda::Array<std::byte>> buffers, int threads)
      : chunks_(std::move(chunks)), buffers_(buffers) {
    while (arrived_.size() < buffers.size()) arrived_.push_back(cuda::make_event());
    thread_ = std::jthread([=, this](const std::stop_token& stop) { serve(stop, ordinal, threads); });
  }

  /// The copies that are under way write to the buffers, and read the slots.
  ~Uploader() {
    thread_.request_stop();
    thread_.join();
    cudaStreamSynchronize(stream_.get());
  }
  Uploader(const Uploader&) = delete;
  Uploader& operator=(const Uploader&) = delete;

  /// The next chunk, for work that is queued on the stream from now on.
  const std::byte* next(cudaStream_t stream) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return copied_ > used_ || error_; });
    if (error_) std::rethrow_exception(error_);
    cuda::check(cudaStreamWaitEvent(stream, arrived_[used_ % buffers_.size()].get(), 0), "waiting for a chunk");
    return buffers_[used_ % buffers_.size()].get();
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
    const auto may_copy = [&] {
      std::unique_lock lock(mutex_);
      return changed_.wait(lock, stop, [&] { return copied_ < used_ + buffers_.size(); }) && !stop.stop_requested();
    };
    for (std::size_t turn = 0; may_copy(); ++turn) {
      const Points& chunk = chunks_[turn % chunks_.size()];
      const std::size_t buffer = turn % buffers_.size();
      staging_.queue_upload({buffers_[buffer].get(), chunk.data, chunk.bytes()}, stream_.get(), threads);
      cuda::check(cudaEventRecord(arrived_[buffer].get(), stream_.get()), "sending a chunk");
      count(copied_);
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    error_ = std::current_exception();
    changed_.notify_all();
  }

  std::vector<Points> chunks_;
  std::span<cuda::Array<std::byte>> buffers_;
  std::vector<cuda::Event> arrived_;
  cuda::Stream stream_ = cuda::make_stream(cudaStreamNonBlocking);
  cuda::Staging staging_;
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
  const std::size_t most_rows = std::max<std::size_t>(1, std::min(share, most_chunk_bytes) / view.row_bytes());
  const std::size_t count = (view.n + most_rows - 1) / most_rows;
  const std::size_t rows = (view.n + count - 1) / count;
  const std::size_t kept = std::min(count - 1, kept_chunks * share / (rows * view.row_bytes()));
  for (cuda::Array<std::byte>& buffer : buffers_) buffer = cuda::Array<std::byte>(gpu, rows * view.row_bytes());
  for (std::size_t c = 0; c < count; ++c) {
    std::vector<std::byte> unused;
    const std::size_t first = view.n * c / count;
    Chunk& chunk = chunks_.emplace_back(Chunk{first, read(first, view.n * (c + 1) / count - first, unused), {}});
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
    uploader_ = std::make_unique<Uploader>(gpu_.ordinal(), std::move(passing), buffers_, std::max(1, threads_ - 2));
  }
  for (const Chunk& chunk : chunks_) {
    const bool is_kept = chunk.kept.get() != nullptr;
    body(chunk.first,
         {is_kept ? chunk.kept.get() : uploader_->next(gpu_.stream()), chunk.host.type, chunk.host.n, chunk.host.d});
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
