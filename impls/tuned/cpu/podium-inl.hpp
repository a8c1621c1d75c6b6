// The two least scores so far, for a vector of points. Highway compiles this once for each instruction set.
#if defined(KMBENCH_PODIUM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KMBENCH_PODIUM_INL
#undef KMBENCH_PODIUM_INL
#else
#define KMBENCH_PODIUM_INL
#endif

#include <hwy/highway.h>

#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace kmbench::tuned::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Indices = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
inline constexpr std::size_t lanes = hn::MaxLanes(Floats());

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }

struct Podium {
  Vector best;
  Vector second;
  hn::Vec<Indices> nearest;
};

HWY_INLINE Podium empty_podium() { return {splat(INFINITY), splat(INFINITY), hn::Zero(Indices())}; }

HWY_INLINE void enter(Podium& podium, Vector score, hn::Vec<Indices> centre) {
  podium.nearest = hn::IfThenElse(hn::RebindMask(Indices(), hn::Lt(score, podium.best)), centre, podium.nearest);
  podium.second = hn::Min(podium.second, hn::Max(score, podium.best));
  podium.best = hn::Min(podium.best, score);
}

/// A bit for each lane.
template <class Tag>
HWY_INLINE std::uint64_t mask_bits(Tag tag, hn::Mask<Tag> mask) {
  std::array<std::uint8_t, 8> bytes{};
  hn::StoreMaskBits(tag, mask, bytes.data());
  return bytes[0] | std::uint64_t{bytes[1]} << 8;
}

}  // namespace kmbench::tuned::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
