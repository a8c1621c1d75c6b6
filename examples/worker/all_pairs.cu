// A complete nearest-neighbour search in CUDA, to race in kmbench. From the project's folder:
//
//   nvcc -std=c++17 -O3 -arch=native -Iinclude examples/worker/all_pairs.cu -o all-pairs
//   build/kmbench check --external mine=./all-pairs
#include <memory>

#include "kmbench/worker.hpp"

namespace {

using namespace kmbench::worker;

struct Free {
  void operator()(void* memory) const { cudaFree(memory); }
};
template <class T>
using DeviceArray = std::unique_ptr<T, Free>;

template <class T>
DeviceArray<T> allocate(std::size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return DeviceArray<T>(memory);
}

__global__ void search(const float* x, std::size_t n, std::size_t d, std::uint32_t* neighbours, double* distances) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float least = INFINITY;
  std::uint32_t nearest = 0;
  for (std::uint32_t j = 0; j < n; ++j) {
    float squared = 0;
    for (std::size_t c = 0; c < d; ++c) {
      const float difference = x[i * d + c] - x[j * d + c];
      squared += difference * difference;
    }
    if (squared < least && j != i) {
      least = squared;
      nearest = j;
    }
  }
  neighbours[i] = nearest;
  distances[i] = sqrt(static_cast<double>(least));
}

class AllPairs final : public Nearest<float> {
 public:
  static std::size_t offer(const Shape& shape) {
    if (shape.n > 2'000'000) throw Declined("all pairs of over two million points would take too long");
    return 0;
  }

  void load(const Job<float>& job) override {
    points_ = allocate<float>(job.points.size());
    neighbours_ = allocate<std::uint32_t>(job.n);
    distances_ = allocate<double>(job.n);
    check(cudaMemcpy(points_.get(), job.points.data(), job.points.size() * sizeof(float), cudaMemcpyHostToDevice));
  }

  // The header waits for the kernel, and checks its launch, before it stops the clock.
  void solve(const Job<float>& job, Neighbours& /*answer*/) override {
    const auto blocks = static_cast<unsigned>((job.n + 255) / 256);
    search<<<blocks, 256>>>(points_.get(), job.n, job.d, neighbours_.get(), distances_.get());
  }

  void fetch(Neighbours& answer) override {
    const std::size_t n = answer.neighbours.size();
    check(cudaMemcpy(answer.neighbours.data(), neighbours_.get(), n * sizeof(std::uint32_t), cudaMemcpyDeviceToHost));
    check(cudaMemcpy(answer.distances.data(), distances_.get(), n * sizeof(double), cudaMemcpyDeviceToHost));
  }

 private:
  DeviceArray<float> points_;
  DeviceArray<std::uint32_t> neighbours_;
  DeviceArray<double> distances_;
};

}  // namespace

int main() { return serve<AllPairs>({"every point against every other, a thread for each"}); }
