// Copies between ordinary host memory and the GPU, through a few pinned slots. The driver does the same with one
// thread; here several threads fill or drain one slot while the bus moves another.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>

#include "library/core/cuda/card.hpp"
#include "library/core/cuda/runtime.hpp"

namespace kmbench::cuda {

struct Copy {
  void* to;
  const void* from;
  std::size_t bytes;
};

class Staging {
 public:
  /// Both return when every copy is complete.
  void upload(std::initializer_list<Copy> copies, cudaStream_t stream, int threads);
  void download(std::initializer_list<Copy> copies, cudaStream_t stream, int threads);
  /// Returns once the host's bytes are in the slots, and the last of the copy is queued.
  void queue_upload(const Copy& copy, cudaStream_t stream, int threads);

 private:
  struct Slot {
    Pinned memory;
    Event moved;
  };

  /// Pinning takes milliseconds, so each slot waits for its first use.
  const Slot& slot_for(std::size_t piece);

  std::array<Slot, slot_count> slots_{};
  std::size_t queued_ = 0;  ///< pieces of `queue_upload`, which a Staging does not mix with the others
};

}  // namespace kmbench::cuda
