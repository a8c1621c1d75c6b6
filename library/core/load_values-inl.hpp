// A vector of points' values, of any element type. Highway compiles this once for each instruction set.
#if defined(KMBENCH_LOAD_VALUES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KMBENCH_LOAD_VALUES_INL
#undef KMBENCH_LOAD_VALUES_INL
#else
#define KMBENCH_LOAD_VALUES_INL
#endif

#include <hwy/highway.h>

#include "kmbench/points.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Narrow values widen to float as they are loaded.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_values(D tag, const T* x) {
  if constexpr (is_half_v<T>) {
    using Narrow = std::conditional_t<std::is_same_v<T, Float16>, hwy::float16_t, hwy::bfloat16_t>;
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<Narrow, D>(), reinterpret_cast<const Narrow*>(x)));
  } else if constexpr (std::is_integral_v<T>) {
    return hn::ConvertTo(tag, hn::PromoteTo(hn::RebindToSigned<D>(), hn::LoadU(hn::Rebind<T, D>(), x)));
  } else {
    return hn::LoadU(tag, x);
  }
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
