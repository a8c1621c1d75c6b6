#include "impls/support/cuda.hpp"

#include <atomic>

#include "impls/support/ceilings.hpp"
#include "impls/support/cuda_card.hpp"

namespace kmbench {
namespace {

int chosen_card = 0;
std::atomic<bool> card_started = false;

class CudaDevice final : public Device {
 public:
  DeviceStatus status() override { return {Hardware::gpu, cuda_card().model, cuda_card().unavailable}; }

  std::size_t free_bytes() override {
    card_started = true;
    return cuda::free_bytes(chosen_card);
  }

  std::size_t peak_bytes() override { return cuda::shared_gpu().peak_bytes(); }

  std::map<std::string, double> ceilings(std::size_t bytes, int /*threads*/) override { return gpu_ceilings(bytes); }

  void rest() override {
    cuda::synchronize();
    cuda::empty_pool();
    cpu_device().rest();
  }
};

}  // namespace

const cuda::Card& cuda_card() {
  static const cuda::Card card = cuda::describe_card(chosen_card);
  return card;
}

void choose_cuda_card(int place) {
  const int count = cuda::card_count();
  if (count == 0) return;
  chosen_card = place % count;
  if (chosen_card != 0) cuda::check(cudaSetDevice(chosen_card), "choosing a GPU");
}

int cuda_card_ordinal() { return chosen_card; }

Device& cuda_card_device() { return cuda::device(); }

engine::ContextState& cuda_card_context() { return cuda::shared_gpu(); }

bool cuda_in_use() { return card_started; }

namespace cuda {

Device& device() {
  static CudaDevice card;
  return card;
}

Gpu& shared_gpu() {
  static Gpu gpu = [] {
    card_started = true;
    return Gpu({Backend::cuda, chosen_card, cudaStreamLegacy});
  }();
  return gpu;
}

}  // namespace cuda
}  // namespace kmbench
