// The int8 product by Hopper's `wgmma`. Each multiprocessor runs one block, of up to four warpgroups with 64 points
// each. One more thread copies the centres into a ring of stages that they all read, so the L2 cache serves each stage
// once for up to 256 points. A warpgroup gathers its own points. They stay in shared memory for all the tiles if they
// fit, and otherwise pass through a ring of their own for each tile.
//
// Where the ring holds more than a tile, the warpgroups take turns on the tensor cores. One then multiplies while the
// others rank; left alone they would all multiply, and then all rank.
#include "library/distance/cuda/int8_nominating.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "library/distance/cuda/hopper.cuh"
#endif

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned group_threads = 128;
constexpr unsigned group_points = 64;
constexpr unsigned most_groups = 4;
constexpr unsigned slot_bytes = group_points * chunk_columns;
constexpr unsigned streamed_slots = 4;
constexpr unsigned terms_bytes = tile_centres * sizeof(int8::CentreTerms);
/// A tile's terms are read after its stages are given back. By then the copies are fewer than this many tiles ahead.
/// Every thread gives a stage back for itself, since that is also what orders its reads before the next copy there.
constexpr unsigned terms_slots = 8;
constexpr unsigned least_stages = 4;
constexpr unsigned most_stages = terms_slots - 1;

/// Shared memory holds the groups' slots, the stages, the terms, two barriers for each stage, and one for each group.
struct Layout {
  unsigned groups;
  unsigned slots;
  unsigned stages;
  bool takes_turns = false;
  unsigned stages_at = groups * slots * slot_bytes;
  unsigned terms_at = stages_at + stages * stage_bytes;
  unsigned barriers_at = terms_at + terms_slots * terms_bytes;
  unsigned turns_at = barriers_at + 16 * most_stages;

  [[nodiscard]] std::size_t bytes() const { return turns_at + 8 * most_groups; }
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
using namespace hopper;

/// The swizzle repeats at this distance.
constexpr unsigned alignment = 1024;
constexpr unsigned most_threads = (most_groups + 1) * group_threads;

/// A place in the ring of stages.
struct Ring {
  unsigned base;  ///< of all the block's shared memory
  unsigned stage = 0;
  unsigned parity = 0;
  unsigned tiles = 0;

  __device__ Barrier full(const Layout& layout) const { return {base + layout.barriers_at + 16 * stage}; }
  __device__ Barrier empty(const Layout& layout) const { return {full(layout).address + 8}; }
  __device__ Barrier turn(const Layout& layout, unsigned group) const { return {base + layout.turns_at + 8 * group}; }
  __device__ unsigned centres(const Layout& layout) const { return base + layout.stages_at + stage * stage_bytes; }
  __device__ unsigned terms(const Layout& layout) const {
    return base + layout.terms_at + tiles % terms_slots * terms_bytes;
  }
  __device__ void advance(const Layout& layout) {
    if (++stage < layout.stages) return;
    stage = 0;
    parity ^= 1;
  }
};

/// Streamed points come round again for each tile. Taking their chunks back and forth leaves more of them in the cache.
template <bool Resident>
__device__ unsigned chunk_in_order(unsigned tile, unsigned step, unsigned chunks) {
  return Resident || tile % 2 == 0 ? step : chunks - 1 - step;
}

template <bool Resident>
__device__ void copy_centres(const Work& work, const Layout& layout, Ring ring) {
  const Product& product = work.product;
  const unsigned chunks = product.points.chunks;
  for (unsigned first = work.first; first < work.count; first += work.stride) {
    for (unsigned tile = work.first_tile; tile < work.end_tile; ++tile, ++ring.tiles) {
      for (unsigned chunk = 0; chunk < chunks; ++chunk, ring.advance(layout)) {
        const Barrier full = ring.full(layout);
        ring.empty(layout).wait(ring.parity ^ 1);
        full.arrive_expecting(stage_bytes + (chunk == 0 ? terms_bytes : 0));
        copy_bulk(ring.centres(layout),
                  product.centres.values +
                      (std::size_t{tile} * chunks + chunk_in_order<Resident>(tile, chunk, chunks)) * stage_bytes,
                  stage_bytes, full);
        if (chunk == 0) copy_bulk(ring.terms(layout), product.centres.terms + tile * tile_centres, terms_bytes, full);
      }
    }
  }
}

/// A thread's part in gathering a warpgroup's points: the same 16 bytes of a chunk, in four rows.
struct Gather {
  unsigned rows[4];

  __device__ Gather(const Work& work, unsigned first) {
    for (unsigned r = 0; r < 4; ++r) rows[r] = work.row(first + threadIdx.x % group_threads / 8 + 16 * r);
  }
  __device__ void copy(const PackedPoints& points, unsigned chunk, unsigned slot) const {
    const unsigned unit = threadIdx.x % 8;
    const unsigned to = slot + swizzled(threadIdx.x % group_threads / 8, unit);
    for (unsigned r = 0; r < 4; ++r) {
      copy_16_bytes(to + 16 * r * chunk_columns,
                    points.values + (std::size_t{rows[r]} * points.chunks + chunk) * chunk_columns + 16 * unit);
    }
  }
  __device__ void copy_all(const PackedPoints& points, unsigned slots) const {
#pragma unroll 1
    for (unsigned chunk = 0; chunk < points.chunks; ++chunk) copy(points, chunk, slots + chunk * slot_bytes);
    commit_copies();
  }
};

template <class Ranking, bool Resident>
__device__ __forceinline__ void score(const Work& work, const typename Ranking::Output& out, const Layout& layout,
                                      Ring ring, unsigned group) {
  const Product& product = work.product;
  const unsigned chunks = product.points.chunks;
  const unsigned slots = ring.base + group * layout.slots * slot_bytes;
  const unsigned stride = work.stride;
  const unsigned begin = work.first_tile;
  const unsigned end = work.end_tile;
  TileProducts sums = {};

  if (Resident) Gather(work, work.first + group * group_points).copy_all(product.points, slots);
  for (unsigned block_first = work.first; block_first < work.count; block_first += stride) {
    const unsigned first = block_first + group * group_points;
    const unsigned place = first + threadIdx.x % group_threads / 32 * 16;
    const bool more = block_first + stride < work.count;
    const Gather gather(work, first);
    Ranking ranking;
    ranking.begin(work, out, place);

    // Streamed chunks are asked for two steps ahead.
    unsigned step = 0;
    const auto ask_for = [&](unsigned ahead, unsigned tile, unsigned chunk) {
      if (chunk >= chunks) {
        chunk -= chunks;
        ++tile;
      }
      if (tile < end)
        gather.copy(product.points, chunk_in_order<Resident>(tile, chunk, chunks),
                    slots + ahead % streamed_slots * slot_bytes);
      commit_copies();
    };
    if (Resident) {
      wait_for_copies<0>();
      publish_shared();
      sync_warpgroup(group);
    } else {
      sync_warpgroup(group);
      ask_for(0, begin, 0);
      ask_for(1, begin, 1);
    }

    for (unsigned tile = begin; tile < end; ++tile, ++ring.tiles) {
      const bool takes_turns = Resident && layout.takes_turns;
      if (takes_turns) ring.turn(layout, group).wait((ring.tiles + (group == 0 ? 1 : 0)) % 2);
      Barrier used{};
      for (unsigned chunk = 0; chunk < chunks; ++chunk, ++step, ring.advance(layout)) {
        if (!Resident) {
          wait_for_copies<1>();
          publish_shared();
          sync_warpgroup(group);
        }
        ring.full(layout).wait(ring.parity);
        start_product(sums, slots + (Resident ? chunk : step % streamed_slots) * slot_bytes, ring.centres(layout),
                      chunk > 0);
        if (!Resident) ask_for(step + 2, tile, chunk + 2);
        if (takes_turns && chunk + 1 == chunks && lane() == 0)
          ring.turn(layout, group + 1 < layout.groups ? group + 1 : 0).arrive();
        finish_all_but_last_product();
        if (chunk > 0) used.arrive();
        used = ring.empty(layout);
      }
      finish_products(sums);
      used.arrive();
      if (Resident && more && tile + 1 == end) {
        sync_warpgroup(group);
        Gather(work, first + stride).copy_all(product.points, slots);
      }
      ranking.take(work, out, place, tile, sums,
                   static_cast<const int8::CentreTerms*>(__cvta_shared_to_generic(ring.terms(layout))));
    }
    ranking.end(work, out, place);
  }
}

template <class Ranking, bool Resident>
__global__ __launch_bounds__(most_threads, 1) void wgmma_kernel(const __grid_constant__ Product product,
                                                                const __grid_constant__ typename Ranking::Output out,
                                                                const __grid_constant__ Layout layout) {
  extern __shared__ __align__(alignment) std::byte aligned_memory[];
  wait_for_earlier_kernels();
  const Work work(product, layout.groups * group_points, Ranking::shares_tiles);
  if (work.first >= work.count) return;
  const Ring ring{static_cast<unsigned>(__cvta_generic_to_shared(aligned_memory))};
  if (threadIdx.x < layout.stages) {
    const Ring own{ring.base, threadIdx.x};
    own.full(layout).start(1);
    own.empty(layout).start(layout.groups * group_threads);
    if (threadIdx.x < layout.groups) ring.turn(layout, threadIdx.x).start(group_threads / 32);
    publish_shared();
  }
  __syncthreads();
  const unsigned group = __shfl_sync(all_lanes, threadIdx.x / group_threads, 0);
  if (group == layout.groups) {
    lower_registers<32>();
    if (threadIdx.x % group_threads == 0) copy_centres<Resident>(work, layout, ring);
  } else {
    raise_registers<112>();
    score<Ranking, Resident>(work, out, layout, ring, group);
  }
}
#else
/// On any other architecture the kernel is never launched. `has_wgmma_code` knows it by its launch bound.
template <class Ranking, bool Resident>
__global__ __launch_bounds__(group_threads) void wgmma_kernel(const __grid_constant__ Product,
                                                              const __grid_constant__ typename Ranking::Output,
                                                              const __grid_constant__ Layout) {
  __trap();
}
#endif

template <class Ranking>
void queue_wgmma(Gpu& gpu, const Product& product, const typename Ranking::Output& out) {
  const auto processors = static_cast<unsigned>(gpu.properties().multiProcessorCount);
  const auto fits = [&](const Layout& layout) { return layout.bytes() <= gpu.properties().sharedMemPerBlockOptin; };
  // Blocks that share out many tiles fill the card with few points, so each can take as many as it holds.
  const bool fills_card = Ranking::shares_tiles && product.list.length == nullptr && product.centres.tiles >= 32;
  const unsigned useful =
      std::min(most_groups, cuda::blocks_for(product.list.most, (fills_card ? 1 : processors) * group_points));
  const unsigned chunks = product.points.chunks;
  unsigned groups = useful;
  while (groups > 2 && !fits({groups, chunks, std::clamp(chunks + 1, least_stages, most_stages)})) --groups;
  const bool resident = fits({groups, chunks, least_stages});
  Layout layout{resident ? groups : useful, resident ? chunks : streamed_slots, most_stages};
  while (!fits(layout)) layout = {layout.groups, layout.slots, layout.stages - 1};
  layout.takes_turns = layout.stages > chunks;

  const auto kernel = resident ? wgmma_kernel<Ranking, true> : wgmma_kernel<Ranking, false>;
  allow_shared(kernel, layout.bytes());
  launch_early(gpu, kernel, processors, (layout.groups + 1) * group_threads, layout.bytes(), product, out, layout);
}

void queue_wgmma_shortlists(Gpu& gpu, const Product& product, const Shortlists& out) {
  (wants_small_classes(product) ? queue_wgmma<Shortlisting<4>> : queue_wgmma<Shortlisting<1>>)(gpu, product, out);
}

void queue_wgmma_nominees(Gpu& gpu, const Product& product, const Nominees& out) {
  (out.lists != nullptr ? queue_wgmma<Nominating<true>> : queue_wgmma<Nominating<false>>)(gpu, product, out);
}

}  // namespace

Int8Scorer wgmma_scorer() { return {queue_wgmma_shortlists, queue_wgmma<Marking>, queue_wgmma_nominees}; }

bool has_wgmma_code() {
  cudaFuncAttributes attributes{};
  cuda::check(cudaFuncGetAttributes(&attributes, wgmma_kernel<Marking, true>), "asking about a kernel");
  return attributes.maxThreadsPerBlock > static_cast<int>(group_threads);
}

}  // namespace kmbench::engine::gpu
