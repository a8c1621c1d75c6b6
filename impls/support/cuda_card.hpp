// The CUDA card, for code that does not include CUDA's headers. Works in a build without CUDA too.
#pragma once

#include <string>

#include "kmbench/solver.hpp"

namespace kmbench {

#ifdef KMBENCH_WITH_CUDA
inline constexpr bool built_with_cuda = true;
#else
inline constexpr bool built_with_cuda = false;
#endif

/// The card that this process uses: the first that CUDA_VISIBLE_DEVICES leaves visible, unless another is chosen.
struct CudaCard {
  std::string model;
  std::string pci_bus_id;
  std::string unavailable;  ///< the reason and the remedy; empty when the card works
};

/// Asks the driver once, without creating a context.
const CudaCard& cuda_card();

/// Before any other use of CUDA. Places beyond the last card start again from the first.
void choose_cuda_card(int place);

/// For a card that works.
Device& cuda_card_device();

/// Whether this process has a context on the card.
bool cuda_in_use();

}  // namespace kmbench
