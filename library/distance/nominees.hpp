// What the search for a start asks of an int8 product: not bounds, but the same ranking on every device.
//
// A row and a centre are whole numbers times steps of their own, and their distance is that between the rounded rows.
// It is worked out in float32, an operation at a time. Each class of 32 consecutive centres nominates its nearest. The
// classes are dealt to four lists in turn, which keep four nominees each. That suits a tensor core's lanes and a CPU's
// groups alike. Lists need at least 16 classes. With no lists, the two nearest of all the centres are found.
#pragma once

#include "library/distance/int8.hpp"

namespace kmbench::engine::int8 {

inline constexpr unsigned class_size = 32;
inline constexpr unsigned list_parts = 4;
inline constexpr unsigned list_length = 16;

struct alignas(16) RoundedRow {
  float step = 0;
  float squares = 0;
  float weight = 0;
  std::int32_t multiplier = 0;  ///< the weight times the step, in fixed point; 0 for a row that does not count

  /// A centre's constant is its squares, less any discount. Its place in its class takes the key's last bits.
  [[nodiscard]] KMBENCH_HOST_DEVICE Key key(std::int32_t product, const CentreTerms& centre, unsigned place) const {
    const float distance = centre.constant - static_cast<float>(product) * (2 * step) * centre.step + squares;
    return (key_bits(distance) & ~Key{class_size - 1}) | static_cast<Key>(place);
  }
};

/// A centre and its key, in the order of the keys and then of the centres.
struct Nominee {
  std::int64_t both = std::int64_t{no_key} << 32;

  KMBENCH_HOST_DEVICE static Nominee of(Key key, unsigned centre) {
    return {std::int64_t{key} * 0x1'0000'0000 + centre};
  }
  KMBENCH_HOST_DEVICE static Nominee in_class(Key key, unsigned number) {
    return of(key, number * class_size + static_cast<unsigned>(key) % class_size);
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE unsigned centre() const { return static_cast<unsigned>(both); }
  [[nodiscard]] KMBENCH_HOST_DEVICE float distance() const {
    return bound_bits(static_cast<Key>(both >> 32) & ~Key{class_size - 1});
  }
};

struct alignas(16) NearestTwo {
  Nominee best;
  Nominee second;

  KMBENCH_HOST_DEVICE void enter(Nominee other) {
    second.both = std::min(second.both, std::max(best.both, other.both));
    best.both = std::min(best.both, other.both);
  }
};

}  // namespace kmbench::engine::int8
