// Seeded k-means cases, with sizes on either side of the widths of vectors, warps, tiles and labels.
#include <fmt/core.h>

#include "bench/conformance/awkward.hpp"
#include "bench/conformance/cases.hpp"
#include "bench/problems/kmeans_task.hpp"
#include "library/kmeans/start.hpp"

namespace kmbench::bench {
namespace {

struct Draw {
  Awkward kind;
  Shape shape;
  int max_iter;
};

ConformanceCase case_of(const Draw& draw, std::uint64_t seed, bool large = false) {
  const Shape& shape = draw.shape;
  return {.name = fmt::format("{}, seed {}: {}", word_for(draw.kind), seed, case_text(shape, draw.max_iter)),
          .least = least_precision(draw.kind),
          .large = large,
          .make = [=](const data::fs::path& scratch) {
            // With no rounds k may exceed n, so the start is drawn from a table that is long enough.
            data::Table points = awkward_table(draw.kind, shape.type, std::max(shape.n, shape.k), shape.d, seed);
            const auto method = shape.k > 300 ? engine::StartMethod::first : static_cast<engine::StartMethod>(seed % 3);
            std::vector<double> start = engine::choose_start(points, {shape.k, method, seed}).centres;
            points.n = shape.n;
            return std::make_unique<KMeansTask>(
                KMeansInput{points, std::move(start), {draw.max_iter, shape.integer_centroids}, shape.threads},
                scratch);
          }};
}

Draw draw_case(std::uint64_t seed) {
  Random random(seed);
  Draw draw{static_cast<Awkward>(seed % words<Awkward>.size()), {}, one_of(random, {0, 1, 2, 5, 12, 12, 40})};
  Shape& shape = draw.shape;
  shape.type = static_cast<Element>(suits_whole(draw.kind) ? random.below(4) : 2 + random.below(2));
  shape.integer_centroids = is_whole(shape.type) && random.below(3) == 0;
  shape.threads = 1 + static_cast<int>(random.below(7));
  shape.d = one_of<std::size_t>(random, {1, 1, 1, 1, 2, 2, 3, 3, 3, 4, 5, 7, 8, 16, 17, 33, 54, 130, 300});
  shape.n = one_of<std::size_t>(random, {1, 2, 33, 127, 129, 257, 1000, 1025, 4099, 9001, 20011, 40009});
  shape.k = one_of<std::size_t>(random, {1, 2, 3, 7, 16, 17, 32, 33, 64, 65, 256, 257, 1025});
  while (shape.n * shape.d * (shape.k + 8) > 3'000'000 && shape.n > 300) shape.n = shape.n / 2 + 1;
  shape.k = std::min({shape.k, shape.n, 10'000 / shape.d});
  if (least_precision(draw.kind) == Precision::float32) {
    // The texture designs take these kinds, and make some ten passes a round for each cluster and column.
    shape.k = std::min(shape.k, 600 / shape.d);
    draw.max_iter = std::min(draw.max_iter, static_cast<int>(600 / (shape.k * shape.d)));
  }
  return draw;
}

}  // namespace

std::string case_text(const Shape& shape, int max_iter) {
  return fmt::format("{} n={} d={} k={} max_iter={} threads={}{}", name_of(shape.type), shape.n, shape.d, shape.k,
                     max_iter, shape.threads, shape.integer_centroids ? " integer_centroids" : "");
}

ConformanceCase exact_case(const std::string& kind, const Shape& shape, int max_iter, std::uint64_t seed,
                           const std::function<KMeansInput(std::uint64_t)>& input_for) {
  return {.name = fmt::format("{}, seed {}: {}", kind, seed, case_text(shape, max_iter)),
          .least = Precision::exact,
          .large = true,
          .make = [=](const data::fs::path& scratch) {
            KMeansInput input = input_for(seed);
            input.options = {max_iter, shape.integer_centroids};
            input.threads = shape.threads;
            return std::make_unique<KMeansTask>(std::move(input), scratch);
          }};
}

std::vector<ConformanceCase> random_kmeans_cases() {
  std::vector<ConformanceCase> all;
  for (std::uint64_t seed = 1; seed <= 220; ++seed) all.push_back(case_of(draw_case(seed), seed));
  const auto add = [&](const Draw& draw, bool large) { all.push_back(case_of(draw, all.size() + 1, large)); };
  add({Awkward::offset, {300, 2, 66'000, Element::float32, false, 2}, 0}, false);
  add({Awkward::offset, {300, 1, 66'000, Element::float64, false, 2}, 0}, false);
  add({Awkward::ties, {1234, 2, 33, Element::float32, false, 2}, 5}, false);
  // Images of 5000 by 3 and of 1000 by 1000 pixels, neither of which fills whole 16 by 16 blocks.
  add({Awkward::blobs, {15'000, 3, 33, Element::uint8, true, 2}, 3}, false);
  add({Awkward::blobs, {1'000'000, 3, 10, Element::uint8, true, 3}, 2}, false);
  // Enough points that a GPU's blocks each take several turns, and every strategy pays for itself.
  add({Awkward::blobs, {1'200'007, 3, 16, Element::float32, false, 3}, 6}, true);
  add({Awkward::near_ties, {400'009, 2, 100, Element::float32, false, 2}, 4}, true);
  add({Awkward::blobs, {300'007, 3, 200, Element::uint8, false, 4}, 5}, true);
  add({Awkward::offset, {200'003, 4, 70, Element::float64, false, 2}, 5}, true);
  add({Awkward::blobs, {200'003, 20, 12, Element::float32, false, 5}, 6}, true);
  add({Awkward::near_ties, {8191, 100, 300, Element::float32, false, 2}, 3}, true);
  add({Awkward::blobs, {5'000'011, 1, 10, Element::uint8, false, 3}, 4}, true);
  add({Awkward::blobs, {1'000'003, 1, 9, Element::float32, false, 7}, 6}, true);
  add({Awkward::sorted, {4'200'009, 3, 12, Element::uint8, false, 2}, 4}, true);
  add({Awkward::outlier, {100'003, 3, 40, Element::float64, false, 3}, 8}, true);
  add({Awkward::wide, {70'001, 2, 900, Element::float32, false, 2}, 3}, true);
  add({Awkward::ties, {70'001, 4, 50, Element::uint16, true, 2}, 9}, true);
  add({Awkward::flags, {50'021, 30, 9, Element::float32, false, 2}, 7}, true);
  // The GPU's sort into cells, in its largest tiles, of its narrowest and its widest rows.
  add({Awkward::blobs, {2'200'003, 2, 25, Element::uint8, false, 2}, 3}, true);
  add({Awkward::blobs, {2'200'003, 4, 25, Element::float64, false, 2}, 3}, true);
  // Several centres tie, among so many that a whole block settles each point.
  add({Awkward::ties, {700, 6, 600, Element::float32, false, 2}, 2}, false);
  // A few points of each box tie, among so many candidates that a whole warp settles each.
  add({Awkward::uniform, {3001, 2, 300, Element::uint8, true, 2}, 1}, false);
  // More boxes than the blocks of a GPU with 132 multiprocessors can look at in one turn.
  add({Awkward::uniform, {17'400'001, 2, 3, Element::uint8, false, 2}, 2}, true);
  return all;
}

}  // namespace kmbench::bench
