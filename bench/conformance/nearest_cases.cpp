#include <fmt/core.h>

#include <cmath>

#include "bench/conformance/awkward.hpp"
#include "bench/conformance/cases.hpp"
#include "bench/problems/nearest_task.hpp"

namespace kmbench::bench {
namespace {

ConformanceCase known_case(std::string name, const NearestInput& input, const std::vector<std::uint32_t>& neighbours,
                           const std::vector<double>& distances, Precision least = Precision::float32) {
  return {.name = std::move(name),
          .problem = Problem::nearest,
          .least = least,
          .make = [=](const data::fs::path& scratch) { return std::make_unique<NearestTask>(input, scratch); },
          .mismatch =
              [=](const Task& task, const Judgement& /*judgement*/, Precision /*precision*/) {
                const NearestAnswer& answer = dynamic_cast<const NearestTask&>(task).answer();
                if (!std::ranges::equal(answer.neighbours, neighbours)) return "the neighbours differ";
                return std::ranges::equal(answer.distances, distances) ? "" : "the distances differ";
              }};
}

ConformanceCase random_case(Awkward kind, const Shape& shape, std::uint64_t seed, bool large) {
  return {.name = fmt::format("{}, seed {}: {} n={} d={} threads={}", word_for(kind), seed, name_of(shape.type),
                              shape.n, shape.d, shape.threads),
          .problem = Problem::nearest,
          // Narrowing the coordinates changes the distance between close points by any factor.
          .least =
              std::max(least_precision(kind), shape.type == Element::float64 ? Precision::float64 : Precision::float32),
          .large = large,
          .make = [=](const data::fs::path& scratch) {
            return std::make_unique<NearestTask>(
                NearestInput{awkward_table(kind, shape.type, shape.n, shape.d, seed), shape.threads}, scratch);
          }};
}

/// Any k and metric, and perhaps queries of another kind and type than the points.
ConformanceCase question_case(std::uint64_t seed, bool large) {
  Random random(seed, 1);
  const auto kind = static_cast<Awkward>(seed % words<Awkward>.size());
  const Awkward asked = random.below(3) > 0 ? kind : static_cast<Awkward>(random.below(words<Awkward>.size()));
  const auto type_for = [&](Awkward values) {
    if (!suits_whole(values)) return one_of(random, {Element::float32, Element::float64});
    return static_cast<Element>(random.below(element_names.size()));
  };
  Shape shape{.n = large ? one_of<std::size_t>(random, {4100, 9001, 20'000})
                         : one_of<std::size_t>(random, {2, 3, 9, 33, 130, 700, 1100}),
              .d = one_of<std::size_t>(random, {1, 2, 3, 3, 3, 4, 6, 13, 40, 64, 130, 384}),
              .type = type_for(kind),
              .threads = 1 + static_cast<int>(random.below(5)),
              .queries = one_of<std::size_t>(random, {0, 0, 1, 37, 300})};
  if (shape.queries == 0 && shape.n * shape.n * shape.d > 100'000'000) shape.queries = 70;
  shape.k = std::min(one_of<std::size_t>(random, {1, 2, 5, 16, 31, 32, 33, 100, 129, 1024, 1099}),
                     shape.n - (shape.queries > 0 ? 0 : 1));
  if (shape.asked() * shape.k > 1'000'000) shape.k = 16;
  // The other kinds can hold a row of zeros.
  const auto has_lengths = [](Awkward values) {
    return values == Awkward::offset || values == Awkward::near_ties || values == Awkward::outlier;
  };
  const bool cosine =
      (shape.d > 4 ? kind <= Awkward::uniform && asked == kind : has_lengths(kind) && has_lengths(asked)) &&
      random.below(2) == 0;
  const Element query_type = asked == kind && random.below(3) > 0 ? shape.type : type_for(asked);
  const bool plain_types = query_type == shape.type && shape.type != Element::float64 && !cosine;
  return {.name = fmt::format("{}, seed {}: {} n={} d={} k={}, {} queries ({}, {}){} threads={}", word_for(kind), seed,
                              name_of(shape.type), shape.n, shape.d, shape.k, shape.queries, word_for(asked),
                              name_of(query_type), cosine ? " cosine" : "", shape.threads),
          .problem = Problem::nearest,
          .least = query_type != shape.type ? Precision::exact
                                            : std::max({least_precision(kind), least_precision(asked),
                                                        plain_types ? Precision::float32 : Precision::float64}),
          .large = large,
          .make = [=](const data::fs::path& scratch) {
            NearestInput input{awkward_table(kind, shape.type, shape.n, shape.d, seed), shape.threads, shape.k};
            if (shape.queries > 0)
              input.queries = awkward_table(asked, query_type, shape.queries, shape.d, seed + seed % 2);
            input.metric = cosine ? Metric::cosine : Metric::euclidean;
            return std::make_unique<NearestTask>(std::move(input), scratch);
          }};
}

/// The inner product, squared distances and masks.
ConformanceCase option_case(std::uint64_t seed) {
  Random random(seed, 2);
  const auto kind = static_cast<Awkward>(seed % words<Awkward>.size());
  const Shape shape{
      .n = one_of<std::size_t>(random, {40, 700, 1500, 5000}),
      .d = one_of<std::size_t>(random, {1, 2, 3, 4, 13, 64, 130}),
      .k = one_of<std::size_t>(random, {1, 1, 3, 10, 33}),
      .type = suits_whole(kind) ? static_cast<Element>(random.below(element_names.size()))
                                : one_of(random, {Element::float32, Element::float64}),
      .threads = 1 + static_cast<int>(random.below(4)),
      .metric = one_of(random, {Metric::inner_product, Metric::inner_product, Metric::sqeuclidean, Metric::euclidean})};
  const std::size_t queries = shape.n > 700 ? 50 : one_of<std::size_t>(random, {0, 0, 1, 50});
  const std::uint64_t tenths_allowed =
      shape.metric == Metric::euclidean || random.below(2) == 0 ? 1 + random.below(9) : 10;
  return {.name = fmt::format("{}, seed {}: {} n={} d={} k={}, {} queries, {}, {} tenths allowed, threads={}",
                              word_for(kind), seed, name_of(shape.type), shape.n, shape.d, shape.k, queries,
                              word_for(shape.metric), tenths_allowed, shape.threads),
          .problem = Problem::nearest,
          .least = Precision::exact,
          .make = [=](const data::fs::path& scratch) {
            NearestInput input{
                awkward_table(kind, shape.type, shape.n, shape.d, seed), shape.threads, shape.k, {}, shape.metric};
            if (queries > 0) input.queries = awkward_table(kind, shape.type, queries, shape.d, seed + seed % 2);
            Random draws(seed, 3);
            for (std::size_t i = 0; i < shape.n && tenths_allowed < 10; ++i)
              input.mask.push_back(i + shape.k + 1 >= shape.n || draws.below(10) < tenths_allowed ? 1 : 0);
            return std::make_unique<NearestTask>(std::move(input), scratch);
          }};
}

/// A curve of cubic cells needs a new grid for every few decades.
ConformanceCase magnitudes_case(std::size_t k) {
  return {.name = fmt::format("values from 1e-300 to 1, k={}", k),
          .problem = Problem::nearest,
          .least = Precision::exact,
          .make = [=](const data::fs::path& scratch) {
            Random random(k);
            std::vector<double> values(6000);
            for (double& value : values) value = std::ldexp(1 + random.uniform(), -static_cast<int>(random.below(997)));
            return std::make_unique<NearestTask>(NearestInput{data::table_of(values, 2), 2, k}, scratch);
          }};
}

}  // namespace

std::vector<ConformanceCase> nearest_cases() {
  using Floats = std::vector<float>;
  std::vector<ConformanceCase> all{
      known_case("duplicate neighbours", {data::table_of(Floats{5, 5, 5, 5, 5, 5, 5, 5, 5, 8, 9, 5}, 3), 2},
                 {1, 0, 0, 0}, {0, 0, 0, 5}),
      known_case("a tie goes to the lowest index", {data::table_of(Floats{4, 2, 0, 6}, 1), 2}, {1, 0, 1, 0},
                 {2, 2, 2, 2}),
      known_case("no padding point at the origin", {data::table_of(Floats{1, 0, 0, 301, 400, 0}, 3), 2}, {1, 0},
                 {500, 500}),
      known_case("two neighbours each", {data::table_of(Floats{0, 1, 3, 7}, 1), 2, 2}, {1, 2, 0, 2, 1, 0, 2, 1},
                 {1, 3, 1, 2, 2, 3, 4, 6}),
      known_case("a query finds the point that it equals",
                 {data::table_of(Floats{0, 1, 7}, 1), 2, 3, data::table_of(Floats{1, 5}, 1)}, {1, 0, 2, 2, 1, 0},
                 {0, 1, 6, 2, 4, 5}),
      known_case("cosine distances",
                 {data::table_of(Floats{-2, 0, 0, 9, 5, 0}, 2), 2, 3, data::table_of(Floats{3, 0}, 2), Metric::cosine},
                 {2, 1, 0}, {0, 1, 2}),
      known_case("a cosine distance is at most 2", {data::table_of(Floats{3, 4, -3, -4}, 2), 2, 1, {}, Metric::cosine},
                 {1, 0}, {2, 2}, Precision::exact),
      known_case("the greatest inner product comes first",
                 {data::table_of(Floats{1, 0, 9, -9, 2, 5, 1, 7}, 2), 2, 3, data::table_of(Floats{2, 0}, 2),
                  Metric::inner_product},
                 {1, 2, 0}, {18, 4, 2}),
      known_case("a point that the mask leaves out is still a query",
                 {data::table_of(Floats{0, 1, 3, 7}, 1), 2, 1, {}, Metric::sqeuclidean, {1, 0, 1, 0}}, {2, 0, 0, 2},
                 {9, 1, 9, 16}),
      magnitudes_case(1),
      magnitudes_case(5),
  };
  for (std::uint64_t seed = 1; seed <= 132; ++seed) {
    Random random(seed);
    const auto kind = static_cast<Awkward>(seed % words<Awkward>.size());
    Shape shape{.n = one_of<std::size_t>(random, {2, 3, 17, 33, 319, 320, 321, 700, 1025, 2500, 4099}),
                .d = one_of<std::size_t>(random, {1, 2, 2, 3, 3, 3, 3, 4, 5, 8, 13, 40}),
                .type = static_cast<Element>(suits_whole(kind) ? random.below(4) : 2 + random.below(2)),
                .threads = 1 + static_cast<int>(random.below(7))};
    if (shape.d > 4) shape.n = std::min<std::size_t>(shape.n, 1025);
    all.push_back(random_case(kind, shape, seed, false));
  }
  // Past the sizes at which the tuned code starts to use threads, and within those that the judge checks whole.
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const auto kind = static_cast<Awkward>(seed % words<Awkward>.size());
    const Shape shape{.n = 9001 + 100 * seed,
                      .d = seed < 12 ? 3 : 1 + seed % 6,
                      .type = seed < 12 ? Element::float32 : Element::float64,
                      .threads = 3};
    all.push_back(random_case(kind, shape, 1000 + seed, seed % 7 != 0));
  }
  for (std::uint64_t seed = 0; seed < 156; ++seed) all.push_back(question_case(seed, seed >= 120));
  for (std::uint64_t seed = 0; seed < 72; ++seed) all.push_back(option_case(seed));
  return all;
}

}  // namespace kmbench::bench
