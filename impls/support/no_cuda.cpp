// What stands in for cuda.cpp in a build without the CUDA Toolkit.
#include "impls/support/ceilings.hpp"
#include "impls/support/cuda_card.hpp"

namespace kmbench {

const cuda::Card& cuda_card() {
  static const cuda::Card none = cuda::describe_card(0);
  return none;
}

void choose_cuda_card(int /*place*/) {}

int cuda_card_ordinal() { return 0; }

Device& cuda_card_device() { return cpu_device(); }

bool cuda_in_use() { return false; }

void evict_gpu_cache(std::size_t /*bytes*/) {}

}  // namespace kmbench
