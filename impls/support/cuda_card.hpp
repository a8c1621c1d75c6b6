// The CUDA card, for code that does not include CUDA's headers. Works in a build without CUDA too.
#pragma once

#include <string>

namespace kmbench {

/// The first card that CUDA_VISIBLE_DEVICES leaves visible.
struct CudaCard {
  std::string model;
  std::string pci_bus_id;
  std::string unavailable;  ///< the reason and the remedy; empty when the card works
};

/// Asks the driver once, without creating a context.
const CudaCard& cuda_card();

/// Whether this process has a context on the card.
bool cuda_in_use();

}  // namespace kmbench
