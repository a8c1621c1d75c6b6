// Seeded random numbers that are the same on every compiler and standard library: integer mixing, then only the
// arithmetic that IEEE 754 defines exactly.
#pragma once

#include <cmath>
#include <cstdint>

namespace kmbench {

/// SplitMix64 (Steele, Lea and Flood, 2014). Each row of a table takes a stream of its own, so rows can be made in
/// parallel, and a smaller table is the start of a larger one.
class Random {
 public:
  constexpr explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed + golden) + stream)) {}

  std::uint64_t bits() { return mix(state_ += golden); }
  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  /// What `uniform` would return after so many more calls.
  [[nodiscard]] constexpr double uniform_after(std::uint64_t calls) const {
    return static_cast<double>(static_cast<std::int64_t>(mix(state_ + (calls + 1) * golden) >> 11)) * 0x1p-53;
  }
  /// In [0, count).
  std::uint64_t below(std::uint64_t count) {
    __extension__ using Wide = unsigned __int128;
    return static_cast<std::uint64_t>(Wide{bits()} * count >> 64);
  }

  /// Mean 0 and deviation 1, by Marsaglia's polar method.
  double gaussian() {
    while (true) {
      const double x = 2 * uniform() - 1;
      const double y = 2 * uniform() - 1;
      const double radius = x * x + y * y;
      if (radius > 0 && radius < 1) return x * std::sqrt(-2 * logarithm(radius) / radius);
    }
  }

 private:
  static constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;

  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// The series of 2 atanh, good to 1e-9. Libraries' logarithms differ in the last bit.
  static double logarithm(double x) {
    int exponent = 0;
    const double fraction = std::frexp(x, &exponent);
    const double t = (fraction - 1) / (fraction + 1);
    double series = 0;
    for (int power = 17; power >= 1; power -= 2) series = series * (t * t) + 2.0 / power;
    return t * series + exponent * 0x1.62e42fefa39efp-1;
  }

  std::uint64_t state_;
};

}  // namespace kmbench
