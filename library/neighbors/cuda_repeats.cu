// Equal rows have equal packed terms, so sorting by those brings them together. A run of the sorted rows is trusted as
// far as its rows equal its first.
#include <cub/device/device_radix_sort.cuh>

#include "library/core/cuda/launch.cuh"
#include "library/neighbors/cuda_sweep.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;

__global__ void hash_kernel(const int8::CentreTerms* terms, const int8::Scatter scatter, unsigned* hashes,
                            unsigned* places) {
  const auto place = static_cast<unsigned>(cuda::thread_index());
  if (place >= scatter.n) return;
  const unsigned row = scatter.row(place);
  hashes[row] = __float_as_uint(terms[place].step) * 0x9e3779b9 + __float_as_uint(terms[place].constant);
  places[row] = place;
}

struct Runs {
  const unsigned* hashes;
  const unsigned* places;  ///< in a run, their rows rise
  unsigned n;
  std::uint8_t* differs;  ///< from the first of its run; for the first, whether any of those that are kept does

  /// Where an entry's run begins; n if the run is too short to matter.
  [[nodiscard]] __device__ unsigned first_of(unsigned at) const {
    constexpr unsigned half = kept_repeats / 2;
    if (at >= n ||
        !((at >= half && hashes[at - half] == hashes[at]) || (at + half < n && hashes[at + half] == hashes[at])))
      return n;
    unsigned first = 0;
    for (unsigned last = at; first < last;) {
      const unsigned middle = (first + last) / 2;
      hashes[middle] < hashes[at] ? first = middle + 1 : last = middle;
    }
    return first;
  }
};

__global__ void compare_kernel(const Points points, const int8::Scatter scatter, const Runs runs) {
  const auto at = static_cast<unsigned>(cuda::thread_index());
  const unsigned first = runs.first_of(at);
  const bool compares = first < runs.n && first != at;
  const unsigned rows[2] = {compares ? scatter.row(runs.places[at]) : 0,
                            compares ? scatter.row(runs.places[first]) : 0};
  for (unsigned open = __ballot_sync(all_lanes, compares); open != 0; open &= open - 1) {
    const std::size_t one = __shfl_sync(all_lanes, rows[0], lowest_bit(open)) * points.d;
    const std::size_t other = __shfl_sync(all_lanes, rows[1], lowest_bit(open)) * points.d;
    bool differs = false;
    cuda::visit(points, [&](const auto* x) {
#pragma unroll 4
      for (std::size_t c = lane(); c < points.d; c += 32)
        differs |= static_cast<double>(x[one + c]) != static_cast<double>(x[other + c]);
    });
    if (__any_sync(all_lanes, differs) != 0 && lane() == lowest_bit(open))
      runs.differs[at - first < kept_repeats ? first : at] = 1;
  }
}

__global__ void drop_kernel(const Runs runs, int8::CentreTerms* terms) {
  const auto at = static_cast<unsigned>(cuda::thread_index());
  const unsigned first = runs.first_of(at);
  if (first < runs.n && at - first >= kept_repeats && runs.differs[first] == 0 && runs.differs[at] == 0)
    terms[runs.places[at]] = {};
}

}  // namespace

void queue_dropping_repeats(Gpu& gpu, const Points& points, const int8::Scatter& scatter, int8::CentreTerms* terms) {
  const auto n = static_cast<unsigned>(points.n);
  const unsigned blocks = cuda::blocks_for(n, threads);
  cuda::Arrays arrays(gpu);
  auto* words = arrays.add<unsigned>(4 * points.n);
  cub::DoubleBuffer<unsigned> hashes(words, words + points.n);
  cub::DoubleBuffer<unsigned> places(words + 2 * points.n, words + 3 * points.n);
  hash_kernel<<<blocks, threads, 0, gpu.stream()>>>(terms, scatter, hashes.Current(), places.Current());
  cuda::with_workspace(gpu, "sorting", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(workspace, bytes, hashes, places, static_cast<int>(n), 0, 32, gpu.stream());
  });
  const Runs runs{hashes.Current(), places.Current(), n, arrays.add<std::uint8_t>(n, true)};
  compare_kernel<<<blocks, threads, 0, gpu.stream()>>>(points, scatter, runs);
  drop_kernel<<<blocks, threads, 0, gpu.stream()>>>(runs, terms);
}

}  // namespace kmbench::engine::gpu
