// Seeded cases of both problems on float16 and bfloat16 points, from their subnormals to their largest values.
#include <fmt/core.h>

#include <cmath>

#include "bench/conformance/awkward.hpp"
#include "bench/conformance/cases.hpp"
#include "bench/problems/kmeans_task.hpp"
#include "bench/problems/nearest_task.hpp"
#include "library/kmeans/start.hpp"

namespace kmbench::bench {
namespace {

enum class HalfValues : std::uint8_t {
  blobs,
  ties,         ///< a small lattice of whole numbers
  neighbours,   ///< a few consecutive values, far from the origin
  subnormal,    ///< with zeros of both signs, and the least normal values
  largest,      ///< the greatest few, of both signs
  every_value,  ///< any finite pattern of bits, so that sums need the most limbs
};

}  // namespace

template <>
inline constexpr Words<6> words<HalfValues>{"blobs",      "ties",           "consecutive values",
                                            "subnormals", "largest values", "every finite value"};

namespace {

struct HalfDraw {
  HalfValues kind;
  Shape shape;  ///< with k = 0, a search
  int max_iter = 5;
  bool large = false;
};

/// `home` is the middle of the row's blob in this column.
template <class T>
T half_value(HalfValues kind, double home, Random& random) {
  using Limits = std::numeric_limits<T>;
  const std::uint64_t sign = random.below(2) << 15;
  const auto pattern = [](std::uint64_t bits) { return T::from_bits(static_cast<std::uint16_t>(bits)); };
  switch (kind) {
    case HalfValues::blobs: return T(home + random.gaussian() / 4);
    case HalfValues::ties: return T(static_cast<double>(random.below(5)));
    case HalfValues::neighbours: return pattern(T(3000).bits + random.below(7));
    case HalfValues::subnormal: return pattern(sign | random.below(Limits::min().bits + 4U) >> random.below(8));
    case HalfValues::largest: return pattern(sign | (Limits::max().bits - random.below(40)));
    default: return pattern(sign | random.below(Limits::infinity().bits));
  }
}

template <class T>
data::Table half_table(const HalfDraw& draw, std::uint64_t seed) {
  Random random(seed);
  std::vector<T> values;
  for (std::size_t i = 0; i < draw.shape.n; ++i) {
    Random blob(seed, 1 + random.below(12));
    for (std::size_t c = 0; c < draw.shape.d; ++c)
      values.push_back(half_value<T>(draw.kind, blob.uniform() - 0.5, random));
  }
  return data::table_of(std::move(values), draw.shape.d);
}

template <class T>
ConformanceCase half_case(const HalfDraw& draw, std::uint64_t seed) {
  const Shape& shape = draw.shape;
  const std::string rounds = fmt::format(" k={} max_iter={}", shape.k, draw.max_iter);
  return {.name = fmt::format("{}, seed {}: {} n={} d={}{} threads={}{}", word_for(draw.kind), seed,
                              name_of(ElementOf<T>::value), shape.n, shape.d, shape.k > 0 ? rounds : "", shape.threads,
                              shape.integer_centroids ? " integer_centroids" : ""),
          .problem = shape.k > 0 ? Problem::kmeans : Problem::nearest,
          .least = draw.kind <= HalfValues::ties          ? Precision::float32
                   : draw.kind != HalfValues::every_value ? Precision::float64
                                                          : Precision::exact,
          .large = draw.large,
          .make = [=](const data::fs::path& scratch) -> std::unique_ptr<Task> {
            const data::Table points = half_table<T>(draw, seed);
            if (shape.k == 0) return std::make_unique<NearestTask>(NearestInput{points, shape.threads}, scratch);
            const auto method = static_cast<engine::StartMethod>(seed % 4);
            std::vector<double> start = engine::choose_start(points, {shape.k, method, seed}).centres;
            return std::make_unique<KMeansTask>(
                KMeansInput{points, std::move(start), {draw.max_iter, shape.integer_centroids}, shape.threads},
                scratch);
          }};
}

std::vector<HalfDraw> half_draws() {
  std::vector<HalfDraw> draws;
  Random random(16);
  for (std::size_t number = 0; number < words<HalfValues>.size(); ++number) {
    const auto kind = static_cast<HalfValues>(number);
    const auto threads = [&] { return 1 + static_cast<int>(random.below(4)); };
    // Up to four columns are widened. Past that, a row fills whole vector loads or does not.
    for (const std::size_t d : {std::size_t{1}, 2 + number % 3, 5 + number, 16 * (1 + number), 131 + 53 * number}) {
      const Shape shape{.n = d < 16 ? one_of<std::size_t>(random, {1025, 4099, 9001}) : 257 + 32 * number,
                        .d = d,
                        .k = one_of<std::size_t>(random, {2, 7, 17, 33}),
                        .integer_centroids = kind == HalfValues::ties && d % 2 == 0,
                        .threads = threads()};
      draws.push_back({kind, shape, one_of(random, {0, 2, 5, 12})});
    }
    for (const std::size_t d : {1 + number % 3, 4 + 7 * number})
      draws.push_back({kind, {.n = d < 4 ? 2500U : 321U, .d = d, .threads = threads()}});
  }
  draws.push_back({HalfValues::blobs, {.n = 301, .d = 1536, .k = 9, .threads = 2}});
  draws.push_back({HalfValues::blobs, {.n = 300'007, .d = 1, .k = 9, .threads = 3}, 5, true});
  draws.push_back({HalfValues::blobs, {.n = 200'003, .d = 3, .k = 16, .threads = 3}, 5, true});
  draws.push_back({HalfValues::blobs, {.n = 40'009, .d = 64, .k = 20, .threads = 3}, 5, true});
  draws.push_back({HalfValues::blobs, {.n = 2049, .d = 384, .k = 300, .threads = 2}, 3, true});
  return draws;
}

}  // namespace

std::vector<ConformanceCase> half_cases() {
  std::vector<ConformanceCase> all;
  std::uint64_t seed = 0;
  for (const HalfDraw& draw : half_draws()) {
    all.push_back(half_case<Float16>(draw, ++seed));
    all.push_back(half_case<BFloat16>(draw, seed));
  }
  return all;
}

}  // namespace kmbench::bench
