// Fits of one table whose rows lie in several processes.
#pragma once

#include "kmbench/engine.hpp"

namespace kmbench {

/// The caller's transport between ranks, such as MPI or NCCL. The engine calls it on the thread that makes the fit.
class KMBENCH_API Communicator {
 public:
  virtual ~Communicator() = default;

  [[nodiscard]] virtual std::size_t rank() const = 0;
  [[nodiscard]] virtual std::size_t size() const = 0;
  /// Whether `add` takes words in the GPU's memory. If not, the engine brings them to the host.
  [[nodiscard]] virtual bool takes_device_memory() const { return false; }

  /// Replaces each word by its sum over all the ranks, modulo 2^64, and returns when that is done. No work on the words
  /// is queued when it is called. If it throws, the other ranks cannot be told.
  virtual void add(std::span<std::uint64_t> words, Memory memory) = 0;
};

// Every rank makes these calls together, with the same options and its own rows and weights, of which it may have none.
// The answer is that of one process on all the rows in the order of the ranks. The labels and the distances are of the
// rank's own rows, and all else is of the whole table. If one rank throws, so do all.

KMBENCH_API FitSummary fit(const Context& context, const MatrixView& shard, const FitOptions& options,
                           const FitOutput& output, Communicator& ranks);

KMBENCH_API FitSummary partial_fit(const Context& context, const MatrixView& shard, const FitOptions& options,
                                   MiniBatchHistory& history, const FitOutput& output, Communicator& ranks);

}  // namespace kmbench
