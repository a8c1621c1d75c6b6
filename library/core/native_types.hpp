#pragma once

#include <stdexcept>
#include <utility>

#include "kmbench/points.hpp"

namespace kmbench {

/// `Points::visit`, for code that is never given float16 or bfloat16, and is not worth compiling for them.
template <class F>
decltype(auto) visit_native(const Points& points, const F& f) {
  using Result = decltype(f(std::declval<const float*>()));
  return points.visit([&]<class T>(const T* x) -> Result {
    if constexpr (is_half_v<T>) {
      throw std::logic_error("this code does not take 16-bit floating-point values");
    } else {
      return f(x);
    }
  });
}

}  // namespace kmbench
