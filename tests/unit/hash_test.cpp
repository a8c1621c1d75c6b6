#include "bench/support/hash.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <string>

namespace kmbench::bench {
namespace {

TEST(Hash, ARotationIsHashedWhereItLies) {
  // XXH3 takes other paths for a few bytes and for many.
  for (const std::size_t size : {3, 200, 5000}) {
    std::string text(size, 0);
    std::iota(text.begin(), text.end(), 0);
    const std::uint64_t whole = Hash().add("seed").add(text).value();
    for (const std::size_t shift : {std::size_t{0}, std::size_t{1}, size - 1}) {
      std::string shifted = text;
      std::ranges::rotate(shifted, shifted.begin() + static_cast<std::ptrdiff_t>(shift));
      EXPECT_EQ(Hash().add("seed").add_rotated(shifted.data(), size, shift).value(), whole);
      EXPECT_NE(Hash().add("seed").add_rotated(shifted.data(), size, (shift + 1) % size).value(), whole);
    }
  }
}

}  // namespace
}  // namespace kmbench::bench
