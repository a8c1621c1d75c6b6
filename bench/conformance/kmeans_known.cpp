// Each of these is a kind of fault that users have reported against other k-means libraries.
#include <fmt/core.h>

#include <cmath>

#include "bench/conformance/cases.hpp"
#include "bench/problems/kmeans_task.hpp"
#include "library/kmeans/start.hpp"

namespace kmbench::bench {
namespace {

using data::table_of;
using Doubles = std::vector<double>;
using Floats = std::vector<float>;
using Bytes = std::vector<std::uint8_t>;
using Sizes = std::vector<std::size_t>;

/// What is not given is not compared.
struct Known {
  Doubles centres;
  Sizes labels;  ///< repeated for as many points as there are
  Sizes counts;
  std::optional<double> inertia;
  std::optional<bool> converged;
};

std::string mismatch(const Known& known, const KMeansAnswer& answer, double inertia, Precision precision) {
  const double tolerance = std::array{1e-6, 1e-6, 1e-12, 0.0}.at(static_cast<std::size_t>(precision));
  for (std::size_t at = 0; at < known.centres.size(); ++at) {
    if (std::abs(answer.centres[at] - known.centres[at]) > tolerance * std::abs(known.centres[at])) {
      return fmt::format("centre value {} is {}, not {}", at, answer.centres[at], known.centres[at]);
    }
  }
  for (std::size_t i = 0; i < answer.labels.n && !known.labels.empty(); ++i) {
    const std::size_t label = known.labels[i % known.labels.size()];
    if (answer.labels.at(i) != label) return fmt::format("label {} is {}, not {}", i, answer.labels.at(i), label);
  }
  if (!known.counts.empty() && cluster_sizes(answer.labels, known.counts.size()) != known.counts)
    return "the counts differ";
  if (known.inertia && std::abs(inertia - *known.inertia) > 1e-7 * *known.inertia) {
    return fmt::format("the inertia is {}, not {}", inertia, *known.inertia);
  }
  return known.converged.value_or(answer.converged) == answer.converged ? "" : "it misreports whether it converged";
}

ConformanceCase large_case(std::string name, const std::function<KMeansInput()>& input, const Known& known) {
  return {.name = std::move(name),
          .large = true,
          .make = [=](const data::fs::path& scratch) { return std::make_unique<KMeansTask>(input(), scratch); },
          .mismatch =
              [=](const Task& task, const Judgement& judgement, Precision precision) {
                return mismatch(known, dynamic_cast<const KMeansTask&>(task).answer(), judgement.inertia.value_or(0),
                                precision);
              }};
}

ConformanceCase small_case(std::string name, const KMeansInput& input, const Known& known,
                           Precision least = Precision::float32) {
  ConformanceCase made = large_case(std::move(name), [=] { return input; }, known);
  made.least = least;
  made.large = false;
  return made;
}

template <class T>
std::vector<T> repeated(const std::vector<T>& values, std::size_t times, std::vector<T> head = {}) {
  for (std::size_t i = 0; i < times; ++i) head.insert(head.end(), values.begin(), values.end());
  return head;
}

KMeansInput started(const data::Table& points, std::size_t k, engine::StartMethod method) {
  return {points, engine::choose_start(points, {k, method, 1}).centres};
}

void add_rule_cases(std::vector<ConformanceCase>& all) {
  all.push_back(small_case("empty cluster", {table_of(Doubles{1, 2, 3, 11, 12, 13}, 1), {2, 12, 500}},
                           {.centres = {2, 12, 500}, .counts = {3, 3, 0}, .inertia = 4}));
  all.push_back(small_case("k above the distinct points",
                           started(table_of(Doubles{7, 7, 7, 9, 9}, 1), 3, engine::StartMethod::first),
                           {.counts = {3, 2, 0}, .inertia = 0}));
  all.push_back(small_case("k-means++ with no weight left",
                           started(table_of(repeated(Bytes{9, 80, 200}, 16), 3), 2, engine::StartMethod::plus_plus),
                           {.centres = {9, 80, 200}, .labels = {0}, .inertia = 0}));
  const data::Table greys = table_of(Bytes{10, 11, 11, 11, 200, 201, 201, 201}, 1);
  all.push_back(small_case("means of whole numbers", {greys, {10, 200}}, {.centres = {10.75, 200.75}}));
  all.push_back(
      small_case("integer centroids", {greys, {12, 190}, {.integer_centroids = true}}, {.centres = {10, 200}}));
  all.push_back(small_case("stale labels", {table_of(Doubles{0, 2, 3, 10, 11}, 1), {0, 2}, {.max_iter = 1}},
                           {.centres = {0, 6.5}, .labels = {0, 0, 0, 1, 1}, .inertia = 45.5, .converged = false}));
  all.push_back(small_case("a tie goes to the lowest index",
                           {table_of(Floats{0, 0, 1, 1, 2, 2, 2, 0}, 2), {2, 2, 0, 0}, {.max_iter = 1}},
                           {.counts = {3, 1}}));
  all.push_back(small_case("a padding centre wins", {table_of(Floats{1, 2, 3, 50, 58, 70}, 1), {10, 55, 65}},
                           {.labels = {0, 0, 0, 1, 1, 2}}));
  all.push_back(small_case("far points", {table_of(Floats{0, 0, 9000, 9000, 9002, 9000}, 2), {0, 0, 5000, 5000}},
                           {.centres = {0, 0, 9001, 9000}, .labels = {0, 1, 1}}));
  for (const std::size_t zeros : {31, 32, 33, 255, 256, 257, 1023, 1024, 1025}) {
    Floats values(zeros);
    values.push_back(1000);
    all.push_back(
        small_case(fmt::format("one point after {}", zeros), {table_of(values, 1), {1, 900}}, {.counts = {zeros, 1}}));
  }
}

void add_option_cases(std::vector<ConformanceCase>& all) {
  const data::Table line = table_of(Doubles{0, 1, 2, 3}, 1);
  const KMeansOptions relocating{.empty = EmptyClusters::relocate};
  all.push_back(small_case("empty clusters take the farthest points", {line, {0, 2, 50, 60}, relocating},
                           {.centres = {0, 2, 1, 3}, .labels = {0, 2, 1, 3}, .inertia = 0}));
  all.push_back(small_case("a row of no weight is not relocated", {line, {0, 50}, relocating, 1, {1, 1, 1, 0}},
                           {.centres = {0.5, 2}, .labels = {0, 0, 1, 1}, .inertia = 0.5}));
  all.push_back(small_case("a point on its centre is not relocated",
                           {table_of(Doubles{0, 1, 1}, 1), {0, 1, 1}, relocating},
                           {.centres = {0, 1, 1}, .labels = {0, 1, 1}, .converged = true}));
  // The mean of six is not 0.7, and the copies of that centre would each take the rows in turn.
  const KMeansOptions briefly{.max_iter = 2, .empty = EmptyClusters::relocate};
  const data::Table repeats = table_of(repeated(Doubles{0.7, 0.3}, 6, {0.1, 0.9}), 2);
  const Doubles crowded = repeated(Doubles{0.7, 0.3}, 5, {0.1, 0.9});
  all.push_back(small_case("fewer distinct rows than clusters", {repeats, crowded, briefly}, {.converged = true},
                           Precision::exact));
  all.push_back(small_case(
      "a point that only rounding keeps from its centre",
      {table_of(repeated(Doubles{0.7 * 0x1p100}, 6, {0, 1}), 1), {std::nextafter(0.7 * 0x1p100, 0), 0.25, -9}, briefly},
      {.counts = {6, 1, 1}}, Precision::exact));
  all.push_back(small_case("a small column beside a huge one is not rounding",
                           {table_of(Doubles{0x1p80, 0, 0x1p80, 1}, 2), {0x1p80, 0.25, 0, 0}, relocating},
                           {.centres = {0x1p80, 0, 0x1p80, 1}}, Precision::exact));
  all.push_back(small_case(
      "weight times value underflows",
      {table_of(Doubles{0x1p-1000, 0x3p-1000, 0x1p300}, 1), {0, 0x1p300}, {}, 1, {0x3p-1074, 0x1p-1074, 1e100}},
      {.centres = {0x3p-1001, 0x1p300}}, Precision::exact));
  all.push_back(small_case("weights, and a cluster of none", {line, {0, 3.5}, {}, 1, {1, 3, 0, 0}},
                           {.centres = {0.75, 3.5}, .labels = {0, 0, 0, 1}, .inertia = 0.75}));
  const KMeansOptions cosine{.metric = Metric::cosine};
  all.push_back(small_case("cosine sees only directions",
                           {table_of(Doubles{3, 4, 300, 400, 0, -2}, 2), {9, 1, -1, -9}, cosine},
                           {.centres = {0.6, 0.8, 0, -1}, .labels = {0, 0, 1}}));
  all.push_back(small_case("a mean of zeros keeps its centre", {table_of(Floats{2, 0, -5, 0}, 2), {0, 7}, cosine},
                           {.centres = {0, 1}, .inertia = 4}));
  // The variance is 16, and the first round moves the centres by 2^2 + 2^2.
  const data::Table pairs = table_of(Doubles{0, 0, 8, 8}, 1);
  all.push_back(small_case("a move of exactly tol", {pairs, {2, 6}, {.max_iter = 1, .tol = 0.5}}, {.converged = true}));
  all.push_back(
      small_case("a move just above tol", {pairs, {2, 6}, {.max_iter = 1, .tol = 0.499}}, {.converged = false}));
}

void add_precision_cases(std::vector<ConformanceCase>& all) {
  all.push_back(small_case("common offset",
                           {table_of(Floats{3000000, 3000001, 3000004, 3000005}, 1), {3000000, 3000005}},
                           {.labels = {0, 0, 1, 1}, .inertia = 1}));
  all.push_back(
      small_case("drifting sum", {table_of(Floats(100, 3000001), 1), {0}}, {.centres = {3000001}}, Precision::float64));
  all.push_back(small_case("small terms swallowed", {table_of(repeated(Floats{-1, 1}, 500, {-4096, 4096}), 1), {-4096}},
                           {.inertia = 33555432}));
  all.push_back(small_case("squares overflow float32", {table_of(Floats{-2e19F, 2e19F}, 1), {-2e19F}},
                           {.centres = {0}, .inertia = 8e38}, Precision::float64));
  for (int threads = 1; threads <= 7; threads += 2) {
    all.push_back(small_case(fmt::format("order of summing float32, {} threads", threads),
                             {table_of(repeated(Floats{0x1p24, 1, 1, -0x1p24}, 1024), 1), {0}, {}, threads},
                             {.centres = {0.5}}, Precision::float64));
    all.push_back(small_case(fmt::format("order of summing float64, {} threads", threads),
                             {table_of(repeated(Doubles{0x1p53, 1, 1, -0x1p53}, 1024), 1), {0}, {}, threads},
                             {.centres = {0.5}}, Precision::exact));
  }
  all.push_back(small_case("1-D clusters that are not intervals",
                           {table_of(Doubles{0, 1, 2, 1e17}, 1), {0, 1}, {.max_iter = 0}}, {.labels = {0, 1, 1, 0}},
                           Precision::float64));
  constexpr double a = 0.10000000000000006;
  constexpr double b = 0.10000000000000005;
  all.push_back(small_case("rounding that cycles", {table_of(Doubles{a, b, a, a}, 1), {b, a}, {.max_iter = 50}},
                           {.converged = false}, Precision::exact));
}

void add_size_cases(std::vector<ConformanceCase>& all) {
  constexpr std::size_t pixels = std::size_t{4105} * 4105;
  all.push_back(large_case("sums and counts overflow",
                           [] { return KMeansInput{table_of(Bytes(pixels, 255), 1), {0}, {}, 2}; },
                           {.centres = {255}, .counts = {pixels}}));
  Known cycle{.labels = Sizes(512)};
  for (std::size_t j = 0; j < cycle.labels.size(); ++j) cycle.labels[j] = j;
  const auto rows = [] {
    Floats values;
    for (std::size_t i = 0; i < 65536; ++i) values.insert(values.end(), 64, static_cast<float>(i % 512));
    KMeansInput input = started(table_of(std::move(values), 64), 512, engine::StartMethod::first);
    input.threads = 2;
    return input;
  };
  all.push_back(large_case("n d k overflows 32 bits", rows, cycle));
}

}  // namespace

std::vector<ConformanceCase> known_kmeans_cases() {
  std::vector<ConformanceCase> all;
  add_rule_cases(all);
  add_option_cases(all);
  add_precision_cases(all);
  add_size_cases(all);
  return all;
}

}  // namespace kmbench::bench
