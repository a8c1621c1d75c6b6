// The GPU's table of indexes.
#include "library/neighbors/cuda.hpp"

#include <array>

namespace kmbench::engine::gpu {

std::span<const IndexStrategy> index_table() {
  static constexpr std::array indexes{
      IndexStrategy{"tree", tree_applies, tree_index_bytes, tree_index},
      IndexStrategy{"int8", int8_applies, int8_index_bytes, int8_index},
      IndexStrategy{"int8-mma", [](const Shape& /*shape*/) { return Applies::if_forced; }, int8_index_bytes,
                    int8_mma_index},
  };
  return indexes;
}

}  // namespace kmbench::engine::gpu
