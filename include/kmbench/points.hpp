// Row-major points, in any of the four element types.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace kmbench {

enum class Element : std::uint8_t { uint8, uint16, float32, float64 };

inline constexpr std::array<std::string_view, 4> element_names{"uint8", "uint16", "float32", "float64"};

/// Coordinates beyond this are refused, so that no squared distance overflows.
inline constexpr double max_magnitude = 1e100;
/// Counts of points fit a signed 32-bit integer.
inline constexpr std::size_t max_points = 0x7fffffff;

constexpr std::string_view name_of(Element type) { return element_names.at(static_cast<std::size_t>(type)); }
constexpr std::size_t size_of(Element type) { return std::size_t{1} << static_cast<unsigned>(type); }
constexpr bool is_whole(Element type) { return type == Element::uint8 || type == Element::uint16; }

constexpr std::optional<Element> element_named(std::string_view name) {
  for (std::size_t i = 0; i < element_names.size(); ++i) {
    if (element_names.at(i) == name) return static_cast<Element>(i);
  }
  return std::nullopt;
}

/// The element type behind the pointer that `Points::visit` or `Labels::visit` hands out.
template <class Pointer>
using Pointee = std::remove_const_t<std::remove_pointer_t<Pointer>>;

/// A borrowed table of n rows and d columns.
struct Points {
  const void* data = nullptr;
  Element type = Element::float64;
  std::size_t n = 0;
  std::size_t d = 0;

  [[nodiscard]] std::size_t bytes() const { return n * d * size_of(type); }

  /// Calls `f` with a pointer of the right element type.
  template <class F>
  decltype(auto) visit(const F& f) const {
    switch (type) {
      case Element::uint8: return f(static_cast<const std::uint8_t*>(data));
      case Element::uint16: return f(static_cast<const std::uint16_t*>(data));
      case Element::float32: return f(static_cast<const float*>(data));
      default: return f(static_cast<const double*>(data));
    }
  }

  [[nodiscard]] double at(std::size_t row, std::size_t column) const {
    return visit([&](const auto* x) { return static_cast<double>(x[row * d + column]); });
  }
};

/// Throws InputError, naming the row and column (counted from 1), on NaN, infinity or a value beyond `max_magnitude`.
void require_finite(const Points& points, std::string_view what = "the points", std::size_t first_row = 0);

}  // namespace kmbench
