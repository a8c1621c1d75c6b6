// Fits the problems of a batch together on a GPU.
#pragma once

#include <optional>

#include "kmbench/engine.hpp"
#include "library/core/context.hpp"

namespace kmbench::engine::gpu {

/// Writes the answers of the problems that it can solve, and gives those a summary. What it writes for the others is
/// meaningless, and bad values make it leave them all. The options must suit each problem's size. The caller must hold
/// the context's lock.
void fit_stacked(ContextState& context, std::span<const MatrixView> problems, const FitOptions& options, std::size_t k,
                 const FitOutput& output, std::span<std::optional<FitSummary>> summaries);

}  // namespace kmbench::engine::gpu
