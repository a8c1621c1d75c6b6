// RadiusSearch on the GPU: the int8 scorer marks the pairs that may be near enough, and those are measured.
#include "library/core/cuda/interleaved.cuh"
#include "library/distance/cuda/int8_marks.cuh"
#include "library/kmeans/cuda/radius_search.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 128;

__global__ void prepare_kernel(const Points table, const unsigned* candidates, unsigned count, double* values,
                               const double* squares, double scale, int8::Limits* limits) {
  for (std::size_t at = cuda::thread_index(); at < count * table.d; at += cuda::thread_count())
    values[at] = cuda::element(table, candidates[at / table.d] * table.d + at % table.d);
  for (std::size_t row = cuda::thread_index(); row < table.n; row += cuda::thread_count())
    limits[row] = {int8::radius_of(squares[row], scale), 0};
}

struct PairList {
  Nearer* pairs;
  unsigned room;
  unsigned* length;  ///< counts the pairs that find no room too
};

/// A warp for each row. Each lane holds one pair that it found, until they join the list together.
template <class T>
__global__ __launch_bounds__(threads) void pairs_kernel(const T* __restrict__ x, unsigned n, unsigned d,
                                                        const unsigned* candidates, unsigned count,
                                                        const unsigned* words, const double* squares,
                                                        const PairList list) {
  const unsigned length = 4 * cuda::blocks_for(count, tile_centres);
  Nearer own{};
  unsigned held = 0;
  const auto flush = [&] {
    const unsigned place = append(list.length, lane() < held);
    if (lane() < held && place < list.room) list.pairs[place] = own;
    held = 0;
  };
  for (std::size_t row = cuda::thread_index() / 32; row < n; row += cuda::thread_count() / 32) {
    Marks marks{words + row * length, length};
    const double limit = squares[row];
    for (unsigned c = 0; marks.take(c);) {
      if (c >= count) continue;
      const double distance = interleaved_distance(x + row * d, x + std::size_t{candidates[c]} * d, d, 32);
      if (!(distance < limit)) continue;
      if (lane() == held) own = {static_cast<unsigned>(row), c, distance};
      if (++held == 32) flush();
    }
  }
  flush();
}

class DeviceSearch final : public RadiusSearch {
 public:
  DeviceSearch(Gpu& gpu, const Points& table, std::span<const ColumnRange> columns, int host_threads)
      : gpu_(gpu),
        host_threads_(host_threads),
        scorer_(fastest_scorer()),
        chunks_(chunks_for(table.d)),
        values_(gpu, table.n * packed_width(table.d)),
        terms_(gpu, table.n),
        squares_(gpu, table.n),
        limits_(gpu, table.n),
        length_(gpu, 1),
        pairs_(gpu, 8 * table.n),
        frame_(gpu, table, table, int8::scale_for(columns)),
        points_{values_.get(), nullptr, terms_.get(), chunks_} {
    queue_pack_points(gpu, frame_, points_);
  }

  std::vector<Nearer> find(std::span<const std::uint32_t> candidates, std::span<const double> limits) override {
    const cuda::Array<unsigned> listed(gpu_, candidates);
    gpu_.upload({{squares_.get(), limits.data(), limits.size_bytes()}}, host_threads_);
    const cuda::Array<unsigned> words = mark(listed);
    unsigned length = measure(listed, words);
    if (length > pairs_.size()) {
      pairs_ = {};
      pairs_ = cuda::Array<Nearer>(gpu_, length);
      length = measure(listed, words);
    }
    std::vector<Nearer> found(length);
    gpu_.download({{found.data(), pairs_.get(), length * sizeof(Nearer)}}, host_threads_);
    return found;
  }

 private:
  cuda::Array<unsigned> mark(const cuda::Array<unsigned>& candidates) {
    const Points& table = frame_.rows;
    const auto count = static_cast<unsigned>(candidates.size());
    const std::size_t tiles = cuda::blocks_for(count, tile_centres);
    const cuda::Array<double> values(gpu_, count * table.d);
    prepare_kernel<<<grid_for(gpu_, std::max(values.size(), table.n), threads, 16), threads, 0, gpu_.stream()>>>(
        table, candidates.get(), count, values.get(), squares_.get(), frame_.scale, limits_.get());

    cuda::Arrays arrays(gpu_);
    const PackedCentres centres = allocate_table(gpu_, arrays, count, table.d, false);
    queue_pack_centres(gpu_, frame_.around(values.get(), count), nullptr, centres);
    cuda::Array<unsigned> words(gpu_, table.n * tiles * 4);
    const RowList all{nullptr, nullptr, static_cast<unsigned>(table.n)};
    scorer_.candidates(gpu_, {points_, centres, int8::Keys::for_centres(count), all}, {limits_.get(), words.get()});
    return words;
  }

  /// Returns how many pairs there are.
  unsigned measure(const cuda::Array<unsigned>& candidates, const cuda::Array<unsigned>& words) {
    const Points& table = frame_.rows;
    length_.zero();
    const PairList list{pairs_.get(), static_cast<unsigned>(pairs_.size()), length_.get()};
    table.visit([&](const auto* x) {
      pairs_kernel<<<grid_for(gpu_, table.n, threads / 32, 16), threads, 0, gpu_.stream()>>>(
          x, static_cast<unsigned>(table.n), static_cast<unsigned>(table.d), candidates.get(),
          static_cast<unsigned>(candidates.size()), words.get(), squares_.get(), list);
    });
    cuda::check_launch("the search for a start");
    unsigned length = 0;
    gpu_.download({{&length, length_.get(), sizeof length}});
    return length;
  }

  Gpu& gpu_;
  int host_threads_;
  Int8Scorer scorer_;
  unsigned chunks_;
  cuda::Array<std::int8_t> values_;
  cuda::Array<int8::PointTerms> terms_;
  cuda::Array<double> squares_;
  cuda::Array<int8::Limits> limits_;
  cuda::Array<unsigned> length_;
  cuda::Array<Nearer> pairs_;
  Frame frame_;
  PackedPoints points_;
};

}  // namespace

std::unique_ptr<RadiusSearch> radius_search(Gpu& gpu, const Points& table, std::span<const ColumnRange> columns,
                                            int host_threads) {
  return std::make_unique<DeviceSearch>(gpu, table, columns, host_threads);
}

}  // namespace kmbench::engine::gpu
