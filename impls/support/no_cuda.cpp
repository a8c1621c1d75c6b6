// What stands in for the CUDA code in a build without the CUDA Toolkit.
#include "impls/support/cuda_card.hpp"
#include "no_cuda_reason.hpp"

namespace kmbench {

const CudaCard& cuda_card() {
  static const CudaCard none{.unavailable = KMBENCH_NO_CUDA};
  return none;
}

void choose_cuda_card(int /*place*/) {}

Device& cuda_card_device() { return cpu_device(); }

bool cuda_in_use() { return false; }

}  // namespace kmbench
