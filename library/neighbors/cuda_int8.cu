// Neighbours in many columns. The points are packed once, as the int8 scorer's centres, in a scattered order. A batch
// of queries passes over them in stretches that double in length. The tensor cores mark the points that may be within a
// query's radius, a warp measures those by the contract's formula, and the radius falls to its k-th least distance.
// Each stretch then marks about k points that matter, so a query measures some k log(n / k) in all. A few queries take
// cuda_sweep.cu instead. Both bear far values as clamp.hpp says.
#include "library/core/cuda/device_points.hpp"
#include "library/core/cuda/queue.cuh"
#include "library/core/stop.hpp"
#include "library/distance/clamp.hpp"
#include "library/neighbors/cuda.hpp"
#include "library/neighbors/cuda_best.cuh"
#include "library/neighbors/cuda_sweep.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned block_warps = threads / 32;
/// For the marks, at a bit for each query and point of a stretch.
constexpr std::size_t marks_budget = std::size_t{128} << 20;
constexpr std::size_t tile_mark_bytes = tile_centres / 8;

/// Some consecutive queries.
struct Batch {
  double* values;
  const int8::PointTerms* terms;
  int8::Limits* limits;
  Neighbour* lists;
  unsigned* lengths;  ///< of the lists, which are in order between kernels
  unsigned first;
  unsigned count;
};

struct Stretch {
  const unsigned* marks;
  unsigned first;  ///< of its places
  unsigned tiles;
  int8::Scatter scatter;
  double scale;
};

__global__ void begin_kernel(const Points queries, const Batch batch) {
  for (std::size_t at = cuda::thread_index(); at < batch.count * queries.d; at += cuda::thread_count()) {
    batch.values[at] = cuda::element(queries, batch.first * queries.d + at);
    if (at >= batch.count) continue;
    batch.limits[at] = {INFINITY, 0};
    batch.lengths[at] = 0;
  }
}

template <class Best, class T>
__global__ __launch_bounds__(threads) void measure_kernel(const T* x, const __grid_constant__ SearchRequest request,
                                                          const Batch batch, const Stretch stretch) {
  const std::size_t q = cuda::thread_index() / 32;
  if (q >= batch.count) return;
  const auto d = static_cast<unsigned>(request.queries.d);
  const unsigned self = request.is_own ? batch.first + q : Neighbour::none().index;
  Best best(request.k, batch.lists + q * BestInMemory::capacity(request.k));
  best.resume(batch.lengths[q]);
  const bool trusts_marks = batch.terms[q].is_in_range();
  __shared__ unsigned lists[block_warps][64];
  Queue<unsigned> marked{lists[threadIdx.x / 32]};
  const auto measure = [&] {
    unsigned place = 0;
    const bool is_own = lane() < marked.pop(place);
    Neighbour found = Neighbour::none();
    // No point can beat k duplicates with lower indices.
    if (const unsigned row = stretch.scatter.row(place);
        is_own && place < stretch.scatter.n && row != self && Neighbour{0, row} < best.worst)
      found = {squared_distance(batch.values + q * d, x + std::size_t{row} * d, d), row};
    __syncwarp();
    best.offer(found);
  };
  // A lane takes a tile's four words.
  const auto* tiles = reinterpret_cast<const ulonglong2*>(stretch.marks) + q * stretch.tiles;
  const auto marks_of = [&](unsigned tile) {
    return tile >= stretch.tiles ? ulonglong2{} : trusts_marks ? tiles[tile] : ulonglong2{~0ULL, ~0ULL};
  };
  ulonglong2 coming[2] = {marks_of(lane()), marks_of(lane() + 32)};
  for (unsigned tile = lane(); tile - lane() < stretch.tiles; tile += 32) {
    ulonglong2 own = coming[0];
    coming[0] = coming[1];
    coming[1] = marks_of(tile + 64);
    while (__any_sync(all_lanes, (own.x | own.y) != 0)) {
      const unsigned bit = (own.x != 0 ? 0 : 64) + __ffsll(static_cast<long long>(own.x != 0 ? own.x : own.y)) - 1;
      marked.push((own.x | own.y) != 0, stretch.first + Candidates::centre(4 * tile + bit / 32, bit % 32));
      own = own.x != 0 ? ulonglong2{own.x & (own.x - 1), own.y} : ulonglong2{0, own.y & (own.y - 1)};
      if (marked.size >= 32) measure();
    }
  }
  if (marked.size > 0) measure();
  if (std::size_t{stretch.first} + stretch.tiles * tile_centres >= stretch.scatter.n)
    return best.write(request, batch.first + q);
  const unsigned saved = best.save();
  __syncwarp();
  if (lane() != 0) return;
  batch.lengths[q] = saved;
  batch.limits[q].upper = int8::radius_of(best.worst.squared, stretch.scale);
}

std::size_t query_bytes(std::size_t d, std::size_t k) {
  return d * sizeof(double) + packed_width(d) + BestInMemory::capacity(k) * sizeof(Neighbour) + 32;
}

/// Batches are even, and no larger than fills the card.
std::size_t batch_size_for(std::size_t queries, std::size_t d, std::size_t k) {
  const std::size_t most = std::clamp<std::size_t>(list_budget / query_bytes(d, k), 1, 16384);
  return cuda::blocks_for(queries, cuda::blocks_for(queries, most));
}

std::size_t most_tiles_for(std::size_t batch_size, std::size_t tiles) {
  return std::min((tiles + 1) / 2, marks_budget / (batch_size * tile_mark_bytes));
}

double clamping_scale(Gpu& gpu, const IndexInput& input) {
  const Points& points = input.points;
  const std::size_t count = std::min<std::size_t>(points.n, 33);
  const std::size_t bytes = view_of(points).row_bytes();
  const MatrixView spaced{points.data, points.type, count, points.d, points.n / count * points.d, Memory::device};
  const cuda::Array<std::byte> taken(gpu, count * bytes);
  copy_rows(gpu, spaced, nullptr, count, taken.get());
  std::vector<std::byte> sample(taken.size());
  gpu.download({{sample.data(), taken.get(), sample.size()}});
  return clamp::scale_for({sample.data(), points.type, count, points.d}, input.columns);
}

class Int8Index final : public Index {
 public:
  Int8Index(const IndexInput& input, Int8Scorer scorer)
      : gpu_(cuda::gpu_of(input.context)),
        scorer_(scorer),
        chunks_(chunks_for(input.points.d)),
        tiles_(cuda::blocks_for(input.points.n, tile_centres)),
        arrays_(gpu_),
        table_(allocate_table(gpu_, arrays_, input.points.n, input.points.d, false)),
        frame_(gpu_, input.points, input.points, clamping_scale(gpu_, input)),
        scatter_(int8::Scatter::of_rows(input.points.n)) {
    queue_pack_table(gpu_, frame_, scatter_, table_);
    const std::size_t places = std::size_t{tiles_} * tile_centres;
    without_repeats_ = table_;
    if (input.points.n >= 4096) {
      without_repeats_.terms = arrays_.add<int8::CentreTerms>(places);
      cuda::check(cudaMemcpyAsync(without_repeats_.terms, table_.terms, places * sizeof *table_.terms,
                                  cudaMemcpyDefault, gpu_.stream()),
                  "a copy on the GPU");
      queue_dropping_repeats(gpu_, input.points, scatter_, without_repeats_.terms);
    }
    cuda::check_launch("packing the points");
    gpu_.synchronize();
  }

  void search(const SearchRequest& request) const override {
    const Points& queries = request.queries;
    const std::size_t size = batch_size_for(queries.n, queries.d, request.k);
    const bool sweeps = !request.is_own && size == queries.n && sweep_pays(scatter_.n, queries.n, request.k);
    const auto most_tiles = static_cast<unsigned>(most_tiles_for(size, tiles_));
    const cuda::Array<double> values(gpu_, size * queries.d);
    const cuda::Array<std::int8_t> bytes(gpu_, size * packed_width(queries.d));
    const cuda::Array<int8::PointTerms> terms(gpu_, size);
    const cuda::Array<int8::Limits> limits(gpu_, size);
    const cuda::Array<Neighbour> lists(gpu_, size * BestInMemory::capacity(request.k));
    const cuda::Array<unsigned> lengths(gpu_, size);
    const cuda::Array<unsigned> marks(gpu_, sweeps ? 0 : size * most_tiles * 4);
    const PackedCentres& table = request.k < kept_repeats ? without_repeats_ : table_;
    const PackedPoints packed_queries{bytes.get(), nullptr, terms.get(), chunks_};

    for (std::size_t first = 0; first < queries.n; first += size) {
      const auto count = static_cast<unsigned>(std::min(size, queries.n - first));
      const Batch batch{
          values.get(), terms.get(), limits.get(), lists.get(), lengths.get(), static_cast<unsigned>(first), count};
      begin_kernel<<<grid_for(gpu_, count * queries.d, threads, 16), threads, 0, gpu_.stream()>>>(queries, batch);
      queue_pack_points(gpu_, frame_.around(values.get(), count), packed_queries);
      if (sweeps) queue_sweep(gpu_, {frame_.rows, table, scatter_, values.get(), packed_queries}, request);
      for (unsigned done = 0, tiles = 0; !sweeps && done < tiles_; done += tiles) {
        tiles = std::min({std::max(done, cuda::blocks_for(request.k + 1, tile_centres)), most_tiles, tiles_ - done});
        scorer_.candidates(gpu_, {packed_queries, some_of(table, done, tiles), {}, {nullptr, nullptr, count}},
                           {limits.get(), marks.get()});
        const Stretch stretch{marks.get(), done * tile_centres, tiles, scatter_, frame_.scale};
        frame_.rows.visit([&]<class T>(const T* x) {
          const auto kernel = request.k <= 32 ? measure_kernel<BestInLanes, T> : measure_kernel<BestInMemory, T>;
          kernel<<<cuda::blocks_for(count, block_warps), threads, 0, gpu_.stream()>>>(x, request, batch, stretch);
        });
      }
      cuda::check_launch("the search");
      gpu_.synchronize();
      check_stop();
    }
  }

 private:
  [[nodiscard]] PackedCentres some_of(const PackedCentres& table, std::size_t first_tile, unsigned tiles) const {
    return {table.values + first_tile * chunks_ * stage_bytes, nullptr, table.terms + first_tile * tile_centres, tiles,
            table.bound};
  }

  Gpu& gpu_;
  Int8Scorer scorer_;
  unsigned chunks_;
  unsigned tiles_;
  cuda::Arrays arrays_;
  PackedCentres table_;
  PackedCentres without_repeats_{};
  Frame frame_;
  int8::Scatter scatter_;
};

}  // namespace

std::unique_ptr<Index> int8_index(const IndexInput& input) {
  return std::make_unique<Int8Index>(input, fastest_scorer());
}

std::unique_ptr<Index> int8_mma_index(const IndexInput& input) {
  return std::make_unique<Int8Index>(input, mma_scorer());
}

std::size_t int8_index_bytes(const Shape& shape) {
  const std::size_t tiles = cuda::blocks_for(shape.n, tile_centres);
  const std::size_t size = batch_size_for(shape.asked(), shape.d, shape.neighbours_each());
  return tiles * tile_centres * (packed_width(shape.d) + 2 * sizeof(int8::CentreTerms) + 18) + (std::size_t{4} << 20) +
         600 * shape.d + sweep_bytes(shape.n, shape.queries) +
         size * (query_bytes(shape.d, shape.neighbours_each()) + most_tiles_for(size, tiles) * tile_mark_bytes);
}

}  // namespace kmbench::engine::gpu
