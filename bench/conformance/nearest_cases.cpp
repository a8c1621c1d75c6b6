#include <fmt/core.h>

#include "bench/conformance/awkward.hpp"
#include "bench/conformance/cases.hpp"
#include "bench/problems/nearest_task.hpp"

namespace kmbench::bench {
namespace {

ConformanceCase known_case(std::string name, const data::Table& points, const std::vector<std::uint32_t>& neighbours,
                           const std::vector<double>& distances) {
  return {.name = std::move(name),
          .problem = Problem::nearest,
          .make = [=](const data::fs::path& scratch) { return std::make_unique<NearestTask>(points, 2, scratch); },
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
            return std::make_unique<NearestTask>(awkward_table(kind, shape.type, shape.n, shape.d, seed), shape.threads,
                                                 scratch);
          }};
}

}  // namespace

std::vector<ConformanceCase> nearest_cases() {
  using Floats = std::vector<float>;
  std::vector<ConformanceCase> all{
      known_case("duplicate neighbours", data::table_of(Floats{5, 5, 5, 5, 5, 5, 5, 5, 5, 8, 9, 5}, 3), {1, 0, 0, 0},
                 {0, 0, 0, 5}),
      known_case("a tie goes to the lowest index", data::table_of(Floats{4, 2, 0, 6}, 1), {1, 0, 1, 0}, {2, 2, 2, 2}),
      known_case("no padding point at the origin", data::table_of(Floats{1, 0, 0, 301, 400, 0}, 3), {1, 0}, {500, 500}),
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
  return all;
}

}  // namespace kmbench::bench
