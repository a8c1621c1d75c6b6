// The device code of Fakhi et al., and the workers that run it.
#include <array>

#include "impls/fakhi/team_leader.hpp"
#include "impls/support/cuda.hpp"
#include "library/core/cuda/device_arrays.cuh"

namespace kmbench::fakhi {
namespace {

constexpr unsigned threads = 256;

/// Algorithm 1, the paper's dataAssignment.
__global__ void data_assignment(const float* tile, std::size_t n, std::size_t d, const float* centres, std::size_t k,
                                float* membership) {
  if (const std::size_t t = cuda::thread_index(); t < n) membership[t] = label_of(tile + t * d, centres, d, k);
}

/// Algorithm 3, the paper's centroidsRecalculation.
__global__ void centroids_recalculation(double* centres, const std::size_t* counts, const double* sums, Shape shape) {
  const std::size_t t = cuda::thread_index();
  if (t < shape.k * shape.d) move_to_mean(centres[t], sums[t], counts[t / shape.d], shape.integer_centroids);
}

struct Worker {
  cuda::Stream stream = cuda::make_stream();
  cuda::Pinned memory = cuda::allocate_pinned(most_tile_values * sizeof(float));

  [[nodiscard]] float* staging() const { return reinterpret_cast<float*>(memory.get()); }
  void wait() const { cuda::check(cudaStreamSynchronize(stream.get()), "waiting for a worker"); }
  void copy(void* to, const void* from, std::size_t values) const {
    cuda::check(cudaMemcpyAsync(to, from, values * sizeof(float), cudaMemcpyDefault, stream.get()), "copying a tile");
  }
};

const Worker& worker_for(std::size_t tile) {
  static const std::array<Worker, workers_per_leader> workers{};
  return workers.at(tile % workers_per_leader);
}

class GpuTeamLeader final : public Team {
 public:
  explicit GpuTeamLeader(const Shape& shape)
      : shape_(shape), centres_(shape.k * shape.d), membership_(workers_per_leader * most_tile_values) {}

  void add(const Points& tile) override {
    const Worker& worker = worker_for(tiles_.size());
    tiles_.emplace_back(tile.n * tile.d);
    worker.wait();
    widen(tile, worker.staging());
    worker.copy(tiles_.back().get(), worker.staging(), tiles_.back().size());
  }

  void assign(std::span<const float> centres, const Deliver& deliver) override {
    centres_.upload(centres.data());
    for (std::size_t tile = 0; tile < workers_per_leader; ++tile) start(tile);
    for (std::size_t tile = 0; tile < tiles_.size(); ++tile) {
      worker_for(tile).wait();
      deliver({worker_for(tile).staging(), tiles_[tile].size() / shape_.d});
      start(tile + workers_per_leader);
    }
  }

  void divide(Totals& totals, std::span<double> centres) override {
    const cuda::Buffer<double> sums(totals.sums);
    const cuda::Buffer<std::size_t> counts(totals.counts);
    const cuda::Buffer<double> means(std::span<const double>{centres});
    centroids_recalculation<<<cuda::blocks_for(centres.size(), threads), threads>>>(means.get(), counts.get(),
                                                                                    sums.get(), shape_);
    cuda::check_launch("centroids_recalculation");
    means.download(centres.data());
  }

 private:
  void start(std::size_t tile) {
    if (tile >= tiles_.size()) return;
    const Worker& worker = worker_for(tile);
    const std::size_t n = tiles_[tile].size() / shape_.d;
    float* membership = membership_.get() + tile % workers_per_leader * most_tile_values;
    data_assignment<<<cuda::blocks_for(n, threads), threads, 0, worker.stream.get()>>>(
        tiles_[tile].get(), n, shape_.d, centres_.get(), shape_.k, membership);
    cuda::check_launch("data_assignment");
    worker.copy(worker.staging(), membership, n);
  }

  Shape shape_;
  std::vector<cuda::Buffer<float>> tiles_;
  cuda::Buffer<float> centres_;
  cuda::Buffer<float> membership_;
};

}  // namespace

std::unique_ptr<Team> gpu_team_leader(const Shape& shape) { return std::make_unique<GpuTeamLeader>(shape); }

}  // namespace kmbench::fakhi
