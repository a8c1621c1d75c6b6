// The tree as an index. A warp takes one query and walks down the tree, to the nearest box first. Its lanes measure a
// node's 32 children, or four leaves' points. All the arithmetic is the contract's; cpu_search.cpp says why that is
// safe on boxes.
#include "library/core/stop.hpp"
#include "library/distance/filter.hpp"
#include "library/neighbors/cuda_best.cuh"
#include "library/neighbors/cuda_tree.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned block_warps = threads / 32;
/// Below this, sorting costs more than it saves.
constexpr std::size_t fewest_to_sort = 512;
constexpr unsigned closed = 0xffffffff;

__device__ unsigned least_in_warp(unsigned key) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(all_lanes, key);
#else
  for (unsigned apart = 1; apart < 32; apart *= 2) key = min(key, __shfl_xor_sync(all_lanes, key, apart));
  return key;
#endif
}

/// `D` is d, or 0 for any.
template <unsigned D, class Stored, class Best>
struct Walk {
  const Tree<Stored>& tree;
  const double* query;
  unsigned self;
  Best best;
  unsigned batches_left;  ///< of four leaves

  __device__ unsigned d() const { return D != 0 ? D : tree.d; }

  /// To a point, whose corners are one, or to a box. The index is the lowest inside.
  template <bool IsBox>
  __device__ Neighbour measure(const Stored* lows) const {
    Neighbour found{0, 0};
#pragma unroll
    for (unsigned first = 0; first <= d(); first += 4) {
      const auto low = *reinterpret_cast<const Pack<Stored, 4>*>(lows + first);
      const auto high = *reinterpret_cast<const Pack<Stored, 4>*>(lows + (IsBox ? point_size(d()) : 0) + first);
#pragma unroll
      for (unsigned c = 0; c < 4; ++c) {
        if (first + c == d()) found.index = as_index(low.at[c]);
        if (first + c >= d()) break;
        const double own = query[first + c];
        double difference = own - static_cast<double>(low.at[c]);
        if (IsBox && difference > 0) difference = own > high.at[c] ? own - static_cast<double>(high.at[c]) : 0;
        found.squared += difference * difference;
      }
    }
    return found;
  }

  __device__ void compare(unsigned leaf) {
    const std::size_t place = std::size_t{leaf} * leaf_points + lane() % leaf_points;
    Neighbour found = place < tree.n ? measure<false>(tree.points + place * point_size(d())) : Neighbour::none();
    if (found.index == self) found = Neighbour::none();
    best.offer(found);
    --batches_left;
  }

  /// The levels above the tree's top pass straight down.
  template <unsigned Level>
  __device__ void descend(unsigned group) {
    const unsigned node = group * fan + lane();
    Neighbour bound = Neighbour::none();
    if (Level >= tree.depth) {
      if (lane() == 0) bound = {0, 0};
    } else if (node < tree.count[Level]) {
      bound = measure<true>(tree.boxes + std::size_t{tree.first[Level] + node} * 2 * point_size(d()));
    }
    // The order need only be rough, so a key is a distance's leading bits and then the lane.
    unsigned key = (static_cast<unsigned>(__double2hiint(bound.squared)) & ~31U) | lane();
    const auto take_nearest = [&] {
      const unsigned least = least_in_warp(key);
      if (key == least) key = closed;
      return least == closed ? closed : group * fan + least % 32;
    };
    while (batches_left > 0) {
      if (!(bound < best.worst)) key = closed;
      unsigned next = take_nearest();
      if (next == closed) return;
      if constexpr (Level > 0) {
        descend<Level - 1>(next);
      } else {
        for (unsigned taken = 1; taken < 32 / leaf_points; ++taken) {
          const unsigned leaf = take_nearest();
          if (lane() / leaf_points == taken) next = leaf;
        }
        compare(next);
      }
    }
  }
};

/// Up to 32 neighbours are kept in the warp's lanes.
std::size_t list_size_for(std::size_t k) { return k <= 32 ? 0 : BestInMemory::capacity(k); }
std::size_t warp_bytes_for(std::size_t k, std::size_t d) {
  return list_size_for(k) * sizeof(Neighbour) + d * sizeof(double);
}

/// Some of a search's queries. The tree's own are taken in its order.
struct Share {
  const unsigned* places;  ///< null for all of them
  unsigned first;
  unsigned count;
  double* queries;   ///< d values for each warp
  Neighbour* lists;  ///< `list_size` entries for each warp
  std::size_t list_size;
};

template <unsigned D, class Stored, class Best>
__global__ __launch_bounds__(threads) void walk_kernel(const __grid_constant__ Tree<Stored> tree,
                                                       const __grid_constant__ SearchRequest request,
                                                       const Share share) {
  const std::size_t warp = cuda::thread_index() / 32;
  const unsigned d = D != 0 ? D : tree.d;
  for (std::size_t turn = warp; turn < share.count; turn += cuda::thread_count() / 32) {
    const std::size_t at = share.places != nullptr ? share.places[share.first + turn] : share.first + turn;
    const Stored* own = tree.points + (request.is_own ? at : 0) * point_size(d);
    const auto value = [&](unsigned c) { return request.is_own ? own[c] : cuda::element(request.queries, at * d + c); };
    double near[D + 1];
    double* query = D != 0 ? near : share.queries + warp * d;
    __syncwarp();
    for (unsigned c = D != 0 ? 0 : lane(); c < d; c += D != 0 ? 1 : 32) query[c] = value(c);
    __syncwarp();
    const unsigned self = request.is_own ? as_index(own[d]) : closed;
    Walk<D, Stored, Best> walk{
        tree, query, self, {static_cast<unsigned>(request.k), share.lists + warp * share.list_size}, closed};
    walk.template descend<most_levels - 1>(0);
    walk.best.write(request, request.is_own ? self : at);
  }
}

/// A warp for each of the trial's queries. They add up the batches that they took.
template <class Stored>
__global__ void trial_kernel(const __grid_constant__ Tree<Stored> tree, unsigned most_batches, unsigned* taken) {
  extern __shared__ double trial_query[];
  const Stored* own =
      tree.points + std::size_t{tree.n} * (2 * blockIdx.x + 1) / (2 * trial_queries) * point_size(tree.d);
  for (unsigned c = lane(); c < tree.d; c += 32) trial_query[c] = own[c];
  __syncwarp();
  Walk<0, Stored, BestInLanes> walk{tree, trial_query, closed, {trial_neighbours, nullptr}, most_batches};
  walk.template descend<most_levels - 1>(0);
  if (lane() == 0) atomicAdd(taken, most_batches - walk.batches_left);
}

template <class Stored>
class TreeIndex final : public Index {
 public:
  explicit TreeIndex(const IndexInput& input) : gpu_(cuda::gpu_of(input.context)) {
    const Points& points = input.points;
    const auto order =
        points.n < fewest_to_sort ? cuda::Array<std::uint32_t>() : spatial_order(gpu_, points, input.columns);
    tree_ = build_tree(gpu_, points, order.get(), memory_);
    cuda::check_launch("building the tree");
  }

  /// Whether a search is expected to be quicker than the int8 scorer's pass over all the points. As measured on an
  /// H100, a batch of four leaves, with its share of the boxes, costs as much as scoring so many points.
  [[nodiscard]] bool prunes_enough() const {
    const unsigned even = tree_.n / (60 * tree_.d + 300) + 1;
    cuda::Array<unsigned> taken(gpu_, 1);
    taken.zero();
    // The compiler may read the query four values at a time.
    trial_kernel<<<trial_queries, 32, point_size(tree_.d) * sizeof(double), gpu_.stream()>>>(tree_, 3 * even,
                                                                                             taken.get());
    cuda::check_launch("trying the tree");
    unsigned total = 0;
    gpu_.download({{&total, taken.get(), sizeof total}});
    return total < even * trial_queries;
  }

  void search(const SearchRequest& request) const override {
    if (request.is_plain()) {
      queue_one_each(gpu_, tree_, request);
    } else if (!search_by_packets(request)) {
      walk(request, nullptr, request.queries.n);
    }
    cuda::check_launch("the search");
    gpu_.synchronize();
  }

 private:
  /// Returns false if they do not suit the request.
  bool search_by_packets(const SearchRequest& request) const {
    if constexpr (std::is_same_v<Stored, float>) {
      if (request.is_own && request.k <= 32 && tree_.d <= 4) {
        const cuda::Array<unsigned> left_over(gpu_, std::size_t{tree_.n} + 1);
        queue_k_each(gpu_, tree_, request, left_over.get());
        unsigned count = 0;
        gpu_.download({{&count, left_over.get(), sizeof count}});
        if (count > 0) walk(request, left_over.get() + 1, count);
        return true;
      }
    }
    return false;
  }

  template <class Best>
  [[nodiscard]] auto kernel_with() const {
    return tree_.d == 3 ? walk_kernel<3, Stored, Best> : walk_kernel<0, Stored, Best>;
  }

  void walk(const SearchRequest& request, const unsigned* places, std::size_t n) const {
    const std::size_t list_size = list_size_for(request.k);
    const auto kernel = list_size == 0 ? kernel_with<BestInLanes>() : kernel_with<BestInMemory>();
    const std::size_t warps = std::clamp<std::size_t>(list_budget / warp_bytes_for(request.k, tree_.d), 1, n);
    const auto warps_each = static_cast<unsigned>(std::min<std::size_t>(warps, block_warps));
    const unsigned blocks =
        grid_for(gpu_, warps, warps_each, list_size > 0 ? resident_blocks(kernel, threads, 0) : 128);
    const cuda::Array<double> queries(gpu_, std::size_t{blocks} * warps_each * tree_.d);
    const cuda::Array<Neighbour> lists(gpu_, std::size_t{blocks} * warps_each * list_size);
    // In steps, so that it can be cancelled.
    const std::size_t step =
        std::max<std::size_t>(blocks * warps_each, (std::size_t{1} << 32) / (request.k * tree_.d * tree_.d));
    for (std::size_t first = 0; first < n; first += step) {
      if (first > 0) gpu_.synchronize();
      check_stop();
      const Share share{places,
                        static_cast<unsigned>(first),
                        static_cast<unsigned>(std::min(step, n - first)),
                        queries.get(),
                        lists.get(),
                        list_size};
      kernel<<<blocks, 32 * warps_each, 0, gpu_.stream()>>>(tree_, request, share);
    }
  }

  Gpu& gpu_;
  cuda::Array<Stored> memory_;
  Tree<Stored> tree_{};
};

template <class Stored>
std::unique_ptr<Index> tried_tree(const IndexInput& input) {
  auto index = std::make_unique<TreeIndex<Stored>>(input);
  return input.must_take || index->prunes_enough() ? std::move(index) : nullptr;
}

}  // namespace

std::unique_ptr<Index> tree_index(const IndexInput& input) {
  return input.points.type == Element::float64 ? tried_tree<double>(input) : tried_tree<float>(input);
}

std::size_t tree_index_bytes(const Shape& shape) {
  const std::size_t warp_bytes = warp_bytes_for(shape.k, shape.d);
  return (shape.n + 32) * (11 * shape.d + 68) + std::min(shape.asked() * warp_bytes, list_budget) +
         block_warps * warp_bytes;
}

}  // namespace kmbench::engine::gpu
