// Seeded k-means cases with weights, the cosine metric, relocation and a tolerance, and whole fits that choose their
// own start, some of them in little memory.
#include <fmt/core.h>

#include <cmath>

#include "bench/conformance/awkward.hpp"
#include "bench/conformance/cases.hpp"
#include "bench/problems/batch_task.hpp"
#include "bench/problems/kmeans_task.hpp"

namespace kmbench::bench {
namespace {

enum class WeightKind : std::uint8_t { none, whole, real, mostly_zero, any_magnitude, subnormal };
constexpr Words<6> weight_kinds{"no", "whole", "real", "mostly zero", "far-apart", "subnormal"};

std::vector<double> weights_of(WeightKind kind, std::size_t n, Random& random) {
  std::vector<double> weights(kind == WeightKind::none ? 0 : n);
  for (double& weight : weights) {
    weight = kind == WeightKind::whole ? static_cast<double>(random.below(4)) : random.uniform();
    if (kind == WeightKind::mostly_zero && random.below(8) != 0) weight = 0;
    if (kind == WeightKind::any_magnitude) weight = std::ldexp(weight, static_cast<int>(random.below(1400)) - 1070);
    if (kind == WeightKind::subnormal) weight *= 0x1p-1068;
  }
  if (!weights.empty() && std::ranges::max(weights) == 0) weights.back() = 1;
  return weights;
}

/// The cosine metric refuses a row of zeros.
data::Table without_zero_rows(const data::Table& table) {
  return data::make_table(table.type, table.n, table.d, [&](auto* x) {
    using T = Pointee<decltype(x)>;
    std::copy_n(static_cast<const T*>(table.data), table.n * table.d, x);
    for (T* row = x; row < x + table.n * table.d; row += table.d) {
      if (std::all_of(row, row + table.d, [](double value) { return value == 0; })) *row = static_cast<T>(1.0F);
    }
  });
}

struct OptionsDraw {
  Awkward kind = Awkward::blobs;
  Shape shape;
  KMeansOptions options;
  WeightKind weights = WeightKind::none;
  FitSettings settings;
  bool large = false;
  engine::StartMethod start = engine::StartMethod::plus_plus;  ///< of a whole fit
};

/// Repeats some centres, which leaves the later copies empty.
void repeat_centres(std::vector<double>& start, std::size_t d, Random& random) {
  const std::size_t k = start.size() / d;
  for (std::size_t j = 1; j < k; ++j) {
    if (random.below(4) == 0) std::copy_n(&start[random.below(j) * d], d, &start[j * d]);
  }
}

std::unique_ptr<Task> task_of(const OptionsDraw& draw, std::uint64_t seed, const data::fs::path& scratch) {
  const Shape& shape = draw.shape;
  Random random(seed, 1);
  KMeansInput input{awkward_table(draw.kind, shape.type, shape.n, shape.d, seed),
                    {},
                    draw.options,
                    shape.threads,
                    weights_of(draw.weights, shape.n, random)};
  if (draw.options.metric == Metric::cosine) input.points = without_zero_rows(input.points);
  for (std::size_t first = 0; first < input.weights.size() && draw.settings.batch > 1;
       first += shape.n / draw.settings.batch) {
    if (input.weights[first] == 0) input.weights[first] = 1;
  }
  const bool seeds = draw.settings.is_whole_fit();
  const Request whole{.settings = draw.settings,
                      .init = std::string(seeds ? engine::start_names.at(static_cast<std::size_t>(draw.start)) : ""),
                      .seed = seed};
  if (draw.settings.batch > 1) return std::make_unique<BatchTask>(std::move(input), shape.k, whole, scratch);
  input.start = seeds ? engine::choose_start(input.points,
                                             {shape.k, draw.start, seed, static_cast<int>(draw.settings.passes),
                                              shape.integer_centroids},
                                             1, input.weights, draw.options.metric)
                            .centres
                      : engine::choose_start(input.points, {shape.k, engine::StartMethod::random, seed}).centres;
  if (!seeds && draw.options.empty == EmptyClusters::relocate && seed % 3 != 0)
    repeat_centres(input.start, shape.d, random);
  return std::make_unique<KMeansTask>(std::move(input), scratch, Standard::reference, whole);
}

ConformanceCase options_case(const OptionsDraw& draw, std::uint64_t seed) {
  const FitSettings& settings = draw.settings;
  std::string name =
      fmt::format("{}, seed {}: {}, {} weights, {}, {}, tol={}", word_for(draw.kind), seed,
                  case_text(draw.shape, draw.options.max_iter), weight_kinds.at(static_cast<std::size_t>(draw.weights)),
                  word_for(draw.options.metric), word_for(draw.options.empty), draw.options.tol);
  if (settings.is_whole_fit())
    name += fmt::format(", a whole fit from {}, batch={} memory_limit={}", word_for(draw.start), settings.batch,
                        settings.memory_limit);
  return {.name = name, .least = Precision::exact, .large = draw.large, .make = [=](const data::fs::path& scratch) {
            return task_of(draw, seed, scratch);
          }};
}

/// The seed's lowest four bits turn the four options on.
OptionsDraw draw_options(std::uint64_t seed) {
  Random random(seed);
  OptionsDraw draw{static_cast<Awkward>(random.below(words<Awkward>.size()))};
  if ((seed & 1) != 0) draw.weights = static_cast<WeightKind>(1 + random.below(weight_kinds.size() - 1));
  if ((seed & 2) != 0) draw.options.metric = Metric::cosine;
  if ((seed & 4) != 0) draw.options.empty = EmptyClusters::relocate;
  if ((seed & 8) != 0) draw.options.tol = one_of(random, {1e-4, 1e-2, 1e-2, 1.0});
  draw.options.max_iter = one_of(random, {0, 1, 3, 12, 12, 12});
  Shape& shape = draw.shape;
  shape.type = static_cast<Element>(suits_whole(draw.kind) ? random.below(6) : 2 + random.below(2));
  shape.integer_centroids = is_whole(shape.type) && (seed & 2) == 0 && random.below(3) == 0;
  draw.options.integer_centroids = shape.integer_centroids;
  shape.threads = 1 + static_cast<int>(random.below(4));
  shape.d = one_of<std::size_t>(random, {1, 1, 1, 2, 3, 3, 4, 7, 16, 33, 130});
  shape.n = std::min(one_of<std::size_t>(random, {1, 3, 33, 257, 1025, 4099, 9001}), 70'000 / shape.d);
  shape.k = std::min(one_of<std::size_t>(random, {1, 2, 3, 7, 17, 33}), shape.n);
  return draw;
}

}  // namespace

std::vector<ConformanceCase> option_kmeans_cases() {
  std::vector<ConformanceCase> all;
  const auto add = [&](const OptionsDraw& draw) { all.push_back(options_case(draw, all.size() + 1)); };
  while (all.size() < 128) add(draw_options(all.size() + 1));
  while (all.size() < 160) {
    OptionsDraw draw = draw_options(all.size() + 1);
    draw.settings.fit = FitScope::seeded;
    add(draw);
  }

  using enum Element;
  using enum Awkward;
  using enum WeightKind;
  const KMeansOptions plain{.max_iter = 4};
  const KMeansOptions usual{.max_iter = 9, .empty = EmptyClusters::relocate, .tol = 1e-3};
  const KMeansOptions cosine{.max_iter = 5, .metric = Metric::cosine, .empty = EmptyClusters::relocate, .tol = 1e-6};
  // Enough points that a GPU sorts them into cells, and enough centres that a CPU's threads share their sums.
  add({blobs, {300'007, 3, 20, float32, false, 2}, usual, real, {}, true});
  add({uniform, {200'003, 2, 40, uint8, false, 3}, plain, whole, {}, true});
  add({blobs, {200'003, 4, 12, float64, false, 2}, cosine, none, {}, true});
  add({blobs, {3001, 130, 520, float32, false, 2}, usual, real, {}, true});
  add({uniform, {3001, 300, 260, bfloat16, false, 2}, cosine, whole, {}, true});
  // Starts from a summary of the rows.
  const FitSettings seeded{FitScope::seeded};
  add({blobs, {30'011, 2, 9, float32, false, 2}, plain, none, seeded});
  add({outlier, {40'009, 5, 300, float64, false, 3}, plain, real, seeded, true});
  add({duplicates, {50'021, 3, 40, uint8, false, 2}, usual, mostly_zero, seeded, true});
  add({wide, {30'011, 2, 33, float32, false, 2}, plain, any_magnitude, seeded, true});
  add({uniform, {25'013, 70, 140, float16, false, 2}, cosine, none, seeded, true});
  add({blobs, {4'300'003, 1, 5, uint16, false, 2}, usual, none, seeded, true});
  // In a few MiB, so in chunks.
  const FitSettings cramped{FitScope::seeded, 1, 4};
  add({blobs, {500'009, 3, 7, float32, false, 2}, plain, none, cramped, true});
  add({duplicates, {700'001, 1, 40, float64, false, 2}, usual, whole, cramped, true});
  add({uniform, {30'011, 100, 9, float32, false, 2}, cosine, real, cramped, true});
  add({blobs, {600'011, 4, 5, float16, false, 2}, usual, none, cramped, true});
  add({blobs, {std::size_t{7} * 1025, 8, 17, float32, false, 3}, usual, real, {FitScope::seeded, 7}});
  add({uniform, {std::size_t{2} * 3001, 2, 9, uint8, false, 3}, plain, none, {FitScope::seeded, 2}});
  add({uniform, {2000, 1, 4, float32, false, 2}, usual, real, {FitScope::seeded, 4, 3}});

  // The search, whose centres must be those that one CPU thread finds.
  using enum engine::StartMethod;
  for (std::size_t count = 0; count < 32; ++count) {
    OptionsDraw draw = draw_options(all.size() + 1);
    draw.settings = {.fit = FitScope::seeded, .passes = count % 4};
    draw.start = count % 8 < 6 ? search : automatic;
    add(draw);
  }
  const KMeansOptions at_once{.max_iter = 0};
  const auto passes = [](std::size_t count, std::size_t memory_limit = 0) {
    return FitSettings{.fit = FitScope::seeded, .memory_limit = memory_limit, .passes = count};
  };
  // With lists of near centres, and more rows in a cluster than a GPU keeps places for.
  add({blobs, {16'411, 10, 4100, float32, false, 2}, at_once, none, passes(5), false, search});
  add({uniform,
       {16'411, 130, 4100, bfloat16, false, 3},
       {.max_iter = 0, .metric = Metric::cosine},
       real,
       passes(4),
       true,
       search});
  add({uniform, {3001, 1100, 130, float32, false, 2}, at_once, none, passes(3), true, search});
  add({outlier, {60'013, 9, 5, float64, false, 2}, at_once, whole, passes(4), true, search});
  // With no room for the rows, and on a GPU none for the centres either.
  add({uniform, {40'009, 60, 40, float32, false, 2}, plain, real, passes(3, 4), true, search});
  add({uniform, {50'021, 12, 4100, float32, false, 2}, at_once, none, passes(4, 22), true, search});
  add({uniform, {9001, 6, 1030, float32, false, 2}, at_once, none, passes(3, 4), true, search});
  add({uniform,
       {std::size_t{3} * 1025, 8, 40, float32, false, 3},
       plain,
       none,
       {FitScope::seeded, 3},
       false,
       automatic});
  // A bisection, and then more centres than `cells` takes.
  add({blobs, {50'021, 3, 1500, float32, false, 2}, plain, real, seeded, true, automatic});
  add({duplicates, {6007, 2, 2100, float64, false, 2}, usual, none, seeded, false, automatic});

  // Batches, from the starts that a GPU chooses for all the problems at once.
  for (std::size_t count = 0; count < 48; ++count) {
    OptionsDraw draw = draw_options(all.size() + 1);
    draw.settings = {FitScope::seeded, 3};
    draw.shape.n *= draw.settings.batch;
    draw.start = std::array{automatic, random, first}.at(count % 3);
    add(draw);
  }
  return all;
}

}  // namespace kmbench::bench
