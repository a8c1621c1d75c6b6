#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "library/core/scan.hpp"

namespace kmbench {
namespace {

/// Every finite value of the type, each in a column of its own.
template <class T>
void expect_the_scan_of_float32() {
  std::vector<T> row;
  for (std::uint16_t bits = 0; bits < std::numeric_limits<T>::infinity().bits; ++bits)
    row.insert(row.end(), {T::from_bits(bits), T::from_bits(bits | 0x8000)});
  const std::vector<float> same(row.begin(), row.end());
  const auto found = engine::cpu::scan_columns({row.data(), ElementOf<T>::value, 1, row.size()}, 1);
  const auto expected = engine::cpu::scan_columns({same.data(), Element::float32, 1, row.size()}, 1);
  for (std::size_t c = 0; c < row.size(); ++c) {
    ASSERT_EQ(std::tuple(found[c].min, found[c].max, found[c].finest), std::tuple(same[c], same[c], expected[c].finest))
        << engine::cpu::instruction_set() << ", " << name_of(ElementOf<T>::value) << " " << row[c].bits;
  }
}

/// The scan converts with Highway's instructions, and not with the types' own operators.
TEST(HalfScan, EveryInstructionSetReadsEveryValueExactly) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    expect_the_scan_of_float32<Float16>();
    expect_the_scan_of_float32<BFloat16>();
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(HalfScan, TheWorstLimbCountIsThatOfTheWholeRange) {
  const auto limbs_for_range = []<class T>(T /*typed*/, std::size_t n) {
    const std::array ends{std::numeric_limits<T>::denorm_min(), std::numeric_limits<T>::max()};
    const engine::SumLayout layout(engine::cpu::scan_columns({ends.data(), ElementOf<T>::value, 2, 1}, 1), n);
    return static_cast<std::size_t>(layout.format.count);
  };
  for (std::size_t n = 2; n <= max_points; n *= 2) {
    EXPECT_EQ(engine::worst_limb_count(Element::float16, n), limbs_for_range(Float16(), n)) << n;
    EXPECT_EQ(engine::worst_limb_count(Element::bfloat16, n), limbs_for_range(BFloat16(), n)) << n;
  }
}

}  // namespace
}  // namespace kmbench
