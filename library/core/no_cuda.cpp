// What stands in for the CUDA code in a build without the CUDA Toolkit.
#include "kmbench/error.hpp"
#include "library/core/cuda/card.hpp"
#include "no_cuda_reason.hpp"

namespace kmbench::cuda {

int card_count() { return 0; }

Card describe_card(int /*ordinal*/) { return {KMBENCH_NO_CUDA}; }

std::vector<int> started_cards() { return {}; }

std::size_t free_bytes(int /*ordinal*/) { return 0; }

std::shared_ptr<engine::ContextState> make_context(const ContextOptions& /*options*/) {
  throw InputError("CUDA cannot run here: " KMBENCH_NO_CUDA);
}

}  // namespace kmbench::cuda
