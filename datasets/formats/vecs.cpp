#include <fmt/core.h>

#include <cstdint>

#include "datasets/columns.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/limits.hpp"
#include "datasets/stored.hpp"

namespace kmbench::data {

bool is_vecs(std::string_view extension) {
  return extension == ".fvecs" || extension == ".bvecs" || extension == ".ivecs";
}

NamedTable read_vecs(const InputFile& source) {
  constexpr StoredType length{'i', 4};
  const std::string extension = source.extension();
  const StoredType type = extension == ".bvecs" ? StoredType{'u', 1} : StoredType{extension[1], 4};
  const std::string_view bytes = source.file.bytes;
  const double first = bytes.size() < length.size ? 0 : length.value_at(&bytes.front());
  if (first < 1 || first > max_columns)
    source.fail(fmt::format("its first vector claims {} values, and it must be from 1 to {}", first, max_columns));
  const auto d = static_cast<std::size_t>(first);
  const std::size_t step = length.size + d * type.size;
  const std::size_t n = bytes.size() / step;
  source.require_shape(n, d);
  require_memory(static_cast<double>(n * d * size_of(type.element())), source.name + ": reading it");
  for (std::size_t at = 0; at + length.size <= bytes.size(); at += step) {
    if (const double own = length.value_at(bytes.data() + at); own != first)
      source.fail(fmt::format("vector {} claims {} values, and the first has {}", at / step + 1, own, d));
  }
  if (bytes.size() % step != 0) source.fail(fmt::format("it ends inside vector {}; it was cut short", n + 1));
  return select_from({table_from({type, bytes.data() + length.size, n, d, step, type.size}, source.file, source.name)},
                     source);
}

}  // namespace kmbench::data
