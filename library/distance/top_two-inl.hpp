// The two least scores so far, for a vector of points. Highway compiles this once for each instruction set.
#if defined(KMBENCH_TOP_TWO_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KMBENCH_TOP_TWO_INL
#undef KMBENCH_TOP_TWO_INL
#else
#define KMBENCH_TOP_TWO_INL
#endif

#include <hwy/highway.h>

#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Indices = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
inline constexpr std::size_t lanes = hn::MaxLanes(Floats());

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }

struct TopTwo {
  Vector best;
  Vector second;
  hn::Vec<Indices> nearest;
};

HWY_INLINE TopTwo empty_top_two() { return {splat(INFINITY), splat(INFINITY), hn::Zero(Indices())}; }

HWY_INLINE void enter(TopTwo& top, Vector score, hn::Vec<Indices> centre) {
  top.nearest = hn::IfThenElse(hn::RebindMask(Indices(), hn::Lt(score, top.best)), centre, top.nearest);
  top.second = hn::Min(top.second, hn::Max(score, top.best));
  top.best = hn::Min(top.best, score);
}

/// A bit for each lane.
template <class Tag>
HWY_INLINE std::uint64_t mask_bits(Tag tag, hn::Mask<Tag> mask) {
  std::array<std::uint8_t, 8> bytes{};
  hn::StoreMaskBits(tag, mask, bytes.data());
  return bytes[0] | std::uint64_t{bytes[1]} << 8;
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
