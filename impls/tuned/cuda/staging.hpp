// Copies between ordinary host memory and the GPU, through a few pinned slots. The driver does the same with one
// thread; here several threads fill or drain one slot while the bus moves another.
#pragma once

#include <cstddef>
#include <initializer_list>

namespace kmbench::tuned::gpu {

struct Copy {
  void* to;
  const void* from;
  std::size_t bytes;
};

/// Both return when every copy is complete.
void upload(std::initializer_list<Copy> copies, int threads);
void download(std::initializer_list<Copy> copies, int threads);

/// Pinned memory that a kernel can write a small result into. It is a staging slot, so a copy overwrites it.
inline constexpr std::size_t mailbox_bytes = std::size_t{8} << 20;
void* mailbox();

}  // namespace kmbench::tuned::gpu
