#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>

namespace kmbench::engine {

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

template <class T>
using Scratch = std::unique_ptr<T[], Free>;  // NOLINT(*-avoid-c-arrays)

/// An uninitialised array, aligned for vectors, whose pages are first touched by the threads that use them. A large one
/// asks for huge pages, which cost a hundredth of the faults.
template <class T>
Scratch<T> scratch(std::size_t size) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t alignment = size * sizeof(T) >= huge_page ? huge_page : 64;
  const std::size_t bytes = (size * sizeof(T) / alignment + 1) * alignment;
  void* memory = std::aligned_alloc(alignment, bytes);
  if (memory == nullptr) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  if (alignment == huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return Scratch<T>(static_cast<T*>(memory));
}

}  // namespace kmbench::engine
