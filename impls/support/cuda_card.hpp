// The one CUDA card that a process's implementations share, for code that does not include CUDA's headers. Works in a
// build without CUDA too.
#pragma once

#include "kmbench/solver.hpp"
#include "library/core/cuda/card.hpp"

namespace kmbench {

/// The first that CUDA_VISIBLE_DEVICES leaves visible, unless another is chosen. It asks the driver once, and does not
/// start the card.
const cuda::Card& cuda_card();
int cuda_card_ordinal();

/// Before any other use of CUDA. Places beyond the last card start again from the first.
void choose_cuda_card(int place);

/// For a card that works.
Device& cuda_card_device();
engine::ContextState& cuda_card_context();

/// Whether this process has started the card.
bool cuda_in_use();

}  // namespace kmbench
