// Up to four columns, and any number of centres. The points are taken in an order that keeps near ones together. A
// block lists the centres that might be nearest to some point in its box, and each warp measures those that come near
// enough to its own, smaller box.
//
// All distances are by the contract's formula, which never falls as a difference grows. So a centre's distance from the
// nearest place in a box is at most that from any point there, and the farthest corner's is at least that.
#include "library/core/cuda/warp.cuh"
#include "library/kmeans/cuda/strategies.hpp"
#include "library/neighbors/cuda.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 512;
constexpr unsigned warps = threads / 32;
constexpr unsigned tile = 4 * threads;

struct BlockJob {
  Points points;
  const std::uint32_t* order;
  const double* weights;
  Labels labels;
  unsigned k;
  RoundState state;
  Step step;
};

template <unsigned D>
struct Place {
  double at[D];

  __device__ static Place of(const double* table, std::size_t row) {
    Place place;
    for (unsigned c = 0; c < D; ++c) place.at[c] = table[row * D + c];
    return place;
  }
  template <class Difference>
  __device__ static double squares(const Difference& difference) {
    double sum = 0;
    for (unsigned c = 0; c < D; ++c) sum += difference(c) * difference(c);
    return sum;
  }
  [[nodiscard]] __device__ double distance(const Place& other) const {
    return squares([&](unsigned c) { return at[c] - other.at[c]; });
  }
};

template <unsigned D>
struct Bounds {
  Place<D> low;
  Place<D> high;

  [[nodiscard]] __device__ double nearest(const Place<D>& centre) const {
    return Place<D>::squares([&](unsigned c) {
      const double value = centre.at[c];
      return (value < low.at[c] ? low.at[c] : (value > high.at[c] ? high.at[c] : value)) - value;
    });
  }
  [[nodiscard]] __device__ double farthest(const Place<D>& centre) const {
    return Place<D>::squares([&](unsigned c) { return fmax(centre.at[c] - low.at[c], high.at[c] - centre.at[c]); });
  }
};

__device__ double warp_greatest(double value) { return warp_reduce<cooperative_groups::greater>(value); }

/// Of each warp's value.
__device__ double block_greatest(double value) {
  __shared__ double values[warps];
  __syncthreads();
  if (lane() == 0) values[threadIdx.x / 32] = value;
  __syncthreads();
  return warp_greatest(values[lane() % warps]);
}

/// Adds a point to a cluster's sums, or with a sign of -1 takes it away.
template <unsigned D>
__device__ void add_point(const BlockJob& job, std::size_t row, const Place<D>& point, unsigned j, std::uint64_t sign) {
  const SumShape& shape = job.state.shape;
  auto* sums = reinterpret_cast<unsigned long long*>(job.state.sums) + j * shape.stride();
  const auto add = [=](std::size_t at, std::uint64_t limb) { atomicAdd(sums + at, limb * sign); };
  const double weight = job.weights != nullptr ? job.weights[row] : 1 / weight_scale;
  for (unsigned c = 0; c < D; ++c) shape.cut_product(weight, point.at[c], c, job.state.anchors, add);
  job.weights != nullptr ? shape.cut_weight(weight, job.state.anchors, add) : add(shape.mass_at(), 1);
}

template <unsigned D>
__global__ void __launch_bounds__(threads) blocks_kernel(const __grid_constant__ BlockJob job) {
  __shared__ unsigned listed[2 * tile];
  __shared__ unsigned length;
  wait_for_earlier_kernels();
  if (!job.step.is_due(job.state.progress)) return;
  const std::size_t row = job.order[min(cuda::thread_index(), job.points.n - 1)];
  const auto centre = [&](unsigned j) { return Place<D>::of(job.state.centres, j); };
  Place<D> point;
  Bounds<D> own;
  Bounds<D> all;
  for (unsigned c = 0; c < D; ++c) {
    point.at[c] = cuda::element(job.points, row * D + c);
    own.low.at[c] = -warp_greatest(-point.at[c]);
    own.high.at[c] = warp_greatest(point.at[c]);
    all.low.at[c] = -block_greatest(-own.low.at[c]);
    all.high.at[c] = block_greatest(own.high.at[c]);
  }
  const unsigned before = job.step.first ? 0 : cuda::get_label(job.labels, row);
  unsigned label = before;
  double least = point.distance(centre(label));
  double reach = block_greatest(warp_greatest(least));
  if (job.step.first) {
#pragma unroll 4
    for (unsigned j = threadIdx.x; j < job.k; j += threads) reach = fmin(reach, all.farthest(centre(j)));
    reach = -block_greatest(warp_greatest(-reach));
  }

  for (unsigned first = 0; first < job.k;) {
    if (threadIdx.x == 0) length = 0;
    __syncthreads();
    // The thread that lists the entry past the first half tells all that the list is full.
    for (bool is_full = false; first < job.k && __syncthreads_or(is_full) == 0; first += tile) {
#pragma unroll
      for (unsigned part = 0; part < tile; part += threads) {
        const unsigned j = first + part + threadIdx.x;
        if (all.nearest(centre(min(j, job.k - 1))) > reach || j >= job.k) continue;
        const unsigned place = atomicAdd(&length, 1);
        listed[place] = j;
        is_full |= place >= tile;
      }
    }
    __syncthreads();
    double bound = warp_greatest(least);
#pragma unroll 2
    for (unsigned at = 0; at < length; at += 32) {
      const bool is_near = at + lane() < length && own.nearest(centre(listed[at + lane()])) <= bound;
      for (unsigned near = __ballot_sync(all_lanes, is_near); near != 0; near &= near - 1) {
        const unsigned j = listed[at + lowest_bit(near)];
        const double distance = point.distance(centre(j));
        if (distance > least || (distance == least && j >= label)) continue;
        least = distance;
        label = j;
      }
      if (job.step.first && __any_sync(all_lanes, is_near) != 0) bound = warp_greatest(least);
    }
    __syncthreads();
  }

  if (cuda::thread_index() >= job.points.n || (label == before && !job.step.first)) return;
  cuda::set_label(job.labels, row, label);
  if (job.step.summing) add_point(job, row, point, label, 1);
  if (job.step.summing && !job.step.first) add_point(job, row, point, before, ~std::uint64_t{0});
}

class BlockAssigner final : public Assigner {
 public:
  explicit BlockAssigner(const Job& job) : job_(job), order_(spatial_order(gpu_of(job), job.points, job.columns)) {}

  void assign(const Step& step) override {
    const auto kernel =
        std::array{blocks_kernel<1>, blocks_kernel<2>, blocks_kernel<3>, blocks_kernel<4>}.at(job_.points.d - 1);
    launch_early(gpu_of(job_), kernel, cuda::blocks_for(job_.points.n, threads), threads, 0,
                 BlockJob{job_.points, order_.get(), job_.weights, job_.labels, static_cast<unsigned>(job_.k),
                          job_.state, step});
  }

  [[nodiscard]] Traits traits() const override {
    return {16, 2e-13 * static_cast<double>(job_.points.n * (job_.k + 10'000))};
  }

 private:
  const Job& job_;
  cuda::Array<std::uint32_t> order_;
};

}  // namespace

std::unique_ptr<Assigner> blocks_assigner(const Job& job) { return std::make_unique<BlockAssigner>(job); }

}  // namespace kmbench::engine::gpu
