#include "datasets/stored.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "datasets/limits.hpp"

namespace kmbench::data {

static_assert(std::endian::native == std::endian::little);

Element StoredType::element() const {
  if ((kind == 'u' || kind == 'b') && size <= 2) return size == 1 ? Element::uint8 : Element::uint16;
  if (kind == 'V') return Element::bfloat16;
  if (kind == 'f' && size == 2) return Element::float16;
  return size <= 2 || (kind == 'f' && size == 4) ? Element::float32 : Element::float64;
}

double StoredType::value_at(const char* at) const {
  std::array<char, sizeof(long double)> bytes{};
  std::copy_n(at, size, bytes.begin());
  if (big_endian) std::reverse(bytes.data(), bytes.data() + size);
  const auto as = [&](auto value) {
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  };
  const std::size_t spare = 64 - 8 * size;
  if (kind == 'i') return static_cast<double>(static_cast<std::int64_t>(as(std::uint64_t{}) << spare) >> spare);
  if (kind == 'V') return BFloat16::from_bits(as(std::uint16_t{}));
  if (kind != 'f') return static_cast<double>(as(std::uint64_t{}));
  if (size == 2) return Float16::from_bits(as(std::uint16_t{}));
  if (size == 4) return as(0.0F);
  return size == 8 ? as(0.0) : static_cast<double>(as(0.0L));
}

Table table_from(const StoredArray& array, const Blob& file, std::string_view name) {
  const StoredType& stored = array.type;
  const Element type = stored.element();
  const bool native = stored.kind != 'i' && stored.size == size_of(type) && (!stored.big_endian || stored.size == 1) &&
                      (stored.kind == 'f' || stored.kind == 'V') != is_whole(type);
  const bool plain_rows = native && (array.column_step == stored.size || array.d == 1);
  const std::size_t row_bytes = array.d * size_of(type);
  if (plain_rows && array.row_step == row_bytes && reinterpret_cast<std::uintptr_t>(array.first) % stored.size == 0)
    return {{array.first, type, array.n, array.d}, file.owner};
  require_memory(static_cast<double>(array.n * row_bytes), fmt::format("{}: converting it", name));
  return make_table(type, array.n, array.d, [&](auto* x) {
    for (std::size_t i = 0; i < array.n; ++i, x += array.d) {
      const char* row = array.first + i * array.row_step;
      if (plain_rows) std::memcpy(static_cast<void*>(x), row, row_bytes);
      for (std::size_t c = 0; !plain_rows && c < array.d; ++c)
        x[c] = static_cast<Pointee<decltype(x)>>(stored.value_at(row + c * array.column_step));
    }
  });
}

}  // namespace kmbench::data
