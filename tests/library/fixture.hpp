// These tests see libkmbench as its users do: through its installed headers and its exported symbols.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <random>

#include "kmbench/engine.hpp"
#include "tests/refuses.hpp"

namespace kmbench {

struct Sample {
  std::shared_ptr<void> owner;
  Points points;
};

/// Uniform values, on which k-means takes many rounds.
template <class T>
Sample sample_of(std::size_t n, std::size_t d, unsigned seed = 1) {
  std::mt19937 random(seed);
  const auto values = std::make_shared<std::vector<T>>(n * d);
  for (T& value : *values) value = static_cast<T>(static_cast<double>(random()) * 0x1p-24);
  return {values, points_of(*values, d)};
}

/// One or more for each strategy. No row count fills whole vectors.
inline std::vector<Sample> samples() {
  return {sample_of<std::uint8_t>(5003, 1), sample_of<std::uint16_t>(1021, 1), sample_of<float>(3001, 1),
          sample_of<double>(3001, 1),       sample_of<std::uint8_t>(4099, 3),  sample_of<float>(3001, 2),
          sample_of<float>(1001, 12),       sample_of<double>(301, 131)};
}

inline testing::AssertionResult same_bits(const Fit& fit, const Fit& expected) {
  if (fit.iterations != expected.iterations || fit.converged != expected.converged)
    return testing::AssertionFailure() << fit.iterations << " rounds, not " << expected.iterations;
  if (!std::ranges::equal(fit.centres, expected.centres)) return testing::AssertionFailure() << "the centres differ";
  if (std::memcmp(fit.labels.data, expected.labels.data, expected.labels.bytes()) != 0)
    return testing::AssertionFailure() << "the labels differ";
  if (fit.inertia != expected.inertia) return testing::AssertionFailure() << "the inertia differs";
  return testing::AssertionSuccess();
}

/// The CPU's own choice on one thread, which the conformance suite holds to the reference.
inline Fit expected_fit(const Points& points, FitOptions options) {
  options.strategy.clear();
  return fit(PreparedData(Context({.threads = 1}), view_of(points)), options);
}

/// Nothing if the strategy does not apply.
inline std::optional<Fit> try_fit(const PreparedData& data, const FitOptions& options) try {
  return fit(data, options);
} catch (const Declined&) {
  return std::nullopt;
}

/// Calls `check(sample, options)` with each strategy forced on each sample. It returns whether the strategy applied,
/// and each must do so at least once.
template <class Check>
void for_each_strategy(Backend backend, const Check& check) {
  ASSERT_GE(strategies(backend).size(), 5U);
  for (const std::string& strategy : strategies(backend)) {
    bool applied = false;
    for (const Sample& sample : samples()) {
      SCOPED_TRACE(strategy + ", " + std::string(name_of(sample.points.type)) +
                   ", d = " + std::to_string(sample.points.d));
      applied |= check(sample, FitOptions{.k = 9, .max_iter = 12, .strategy = strategy});
    }
    EXPECT_TRUE(applied) << strategy << " took no sample";
  }
}

/// Empty if the backend can run here.
inline std::string why_unavailable(Backend backend) try {
  const Context context({.backend = backend});
  return {};
} catch (const InputError& error) {
  return error.what();
}

}  // namespace kmbench
