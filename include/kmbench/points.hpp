// Row-major points, in any of the element types.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "kmbench/error.hpp"
#include "kmbench/export.hpp"
#include "kmbench/half.hpp"

namespace kmbench {

/// The element types, each with its name and its C++ type. The enumeration, the names, the sizes and the visitors are
/// all made from this table, so a visitor that cannot take a new row fails to compile.
#define KMBENCH_ELEMENTS(ROW) \
  ROW(uint8, std::uint8_t)    \
  ROW(uint16, std::uint16_t)  \
  ROW(float32, float)         \
  ROW(float64, double)        \
  ROW(float16, Float16)       \
  ROW(bfloat16, BFloat16)

#define KMBENCH_ROW(name, T) name,
enum class Element : std::uint8_t { KMBENCH_ELEMENTS(KMBENCH_ROW) };
#undef KMBENCH_ROW

#define KMBENCH_ROW(name, T) std::string_view(#name),
inline constexpr std::array element_names{KMBENCH_ELEMENTS(KMBENCH_ROW)};
#undef KMBENCH_ROW

/// The Element of a C++ type. Any other type fails to compile.
template <class T>
struct ElementOf {
  static_assert(sizeof(T) == 0, "points are uint8, uint16, float, double, kmbench::Float16 or kmbench::BFloat16");
};
#define KMBENCH_ROW(name, T) \
  template <>                \
  struct ElementOf<T> : std::integral_constant<Element, Element::name> {};
KMBENCH_ELEMENTS(KMBENCH_ROW)
#undef KMBENCH_ROW

/// Coordinates beyond this are refused, so that no squared distance overflows.
inline constexpr double max_magnitude = 1e100;
/// Counts of points fit a signed 32-bit integer.
inline constexpr std::size_t max_points = 0x7fffffff;

constexpr std::string_view name_of(Element type) { return element_names.at(static_cast<std::size_t>(type)); }

constexpr std::size_t size_of(Element type) {
#define KMBENCH_ROW(name, T) sizeof(T),
  return std::array{KMBENCH_ELEMENTS(KMBENCH_ROW)}[static_cast<std::size_t>(type)];
#undef KMBENCH_ROW
}

constexpr bool is_whole(Element type) {
#define KMBENCH_ROW(name, T) std::is_integral_v<T>,
  return std::array{KMBENCH_ELEMENTS(KMBENCH_ROW)}[static_cast<std::size_t>(type)];
#undef KMBENCH_ROW
}

constexpr bool is_half(Element type) {
#define KMBENCH_ROW(name, T) is_half_v<T>,
  return std::array{KMBENCH_ELEMENTS(KMBENCH_ROW)}[static_cast<std::size_t>(type)];
#undef KMBENCH_ROW
}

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

#define KMBENCH_ROW(name, T) \
  case Element::name: return f(static_cast<const T*>(data));
  /// Calls `f` with a pointer of the right element type.
  template <class F>
  decltype(auto) visit(const F& f) const {
    switch (type) { KMBENCH_ELEMENTS(KMBENCH_ROW) }
    __builtin_unreachable();
  }

#undef KMBENCH_ROW

  [[nodiscard]] double at(std::size_t row, std::size_t column) const {
    return visit([&](const auto* x) { return static_cast<double>(x[row * d + column]); });
  }
};

/// Throws DataError on NaN, infinity or a value beyond `max_magnitude`.
KMBENCH_API void require_finite(const Points& points, std::string_view what = "the points");

}  // namespace kmbench
