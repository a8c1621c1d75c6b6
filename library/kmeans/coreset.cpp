// A uniform sample misses rare clusters, and they are the rows that lie far from the sample. So some rows are drawn as
// pilots, and a pass measures every row against them. Half of the coreset is then drawn by weight, and half by weight
// times squared distance. While the farthest rows, taken as more pilots, cut the total distance by much, they were
// hiding others, and the pass is made again.
//
// Each draw is a priority sample (Duffield, Lund and Thorup, 2007). A row's key is a random number, which depends on
// the seed and the row alone, over its score. The lowest keys are taken, and the next key, t, gives each its chance of
// min(1, t score). That needs no total of the scores, so nothing depends on the order of the rows, and a far outlier
// takes only one place.
#include "library/kmeans/coreset.hpp"

#include "library/core/trace.hpp"
#include "library/kmeans/distinct_rows.hpp"
#include "library/kmeans/lowest_rows.hpp"
#include "library/kmeans/passes.hpp"

namespace kmbench::engine {
namespace {

constexpr std::size_t least_pilots = 16;
constexpr int most_passes = 8;
/// Another pass follows one that left less than this share of the total distance.
constexpr double telling_share = 0.25;

double key_of(const Random& numbers, std::size_t row, double score) {
  return score > 0 ? numbers.uniform_after(row) / score : HUGE_VAL;
}

/// Beside the greatest, so that the keys of small weights do not all overflow.
struct RelativeWeights {
  const double* values = nullptr;
  double greatest = 1;

  RelativeWeights(JobRows& rows, std::size_t first) {
    if (const ColumnRange* range = rows.weight_range()) {
      values = &rows.weights()[first];
      greatest = range->max;
    }
  }
  double operator()(std::size_t i) const { return values != nullptr ? values[i] / greatest : 1; }
};

struct PrioritySample {
  std::vector<KeyedRow> rows;
  double threshold = HUGE_VAL;

  /// From one more than the sample is to hold.
  PrioritySample(std::vector<KeyedRow> lowest, std::size_t count) : rows(std::move(lowest)) {
    if (rows.size() <= count) return;
    const auto next = std::ranges::max_element(rows, {}, &KeyedRow::rank);
    threshold = next->key;
    rows.erase(next);
  }

  [[nodiscard]] double chance(double score) const {
    return score > 0 ? std::clamp(threshold * score, 0x1p-60, 1.0) : 0;
  }
};

struct SampledPass {
  PrioritySample by_weight;
  PrioritySample by_distance;
  std::vector<std::uint64_t> members;  ///< how many rows of some weight each pilot is nearest to

  /// An estimate of the rows' weighted squared distances from the pilots.
  [[nodiscard]] double cost() const {
    double total = 0;
    for (const KeyedRow& row : by_distance.rows)
      total += row.weight * row.distance / by_distance.chance(row.weight * row.distance);
    return total;
  }
};

/// Without `both`, the sample by weight is left empty.
SampledPass sample_pass(JobRows& rows, std::span<const double> pilots, std::size_t count, bool both, Random numbers) {
  LowestRows by_weight(count + 1, rows.threads());
  LowestRows by_distance(count + 1, rows.threads());
  std::vector<std::uint64_t> members(pilots.size() / rows.shape().d);
  measure_pieces(rows, pilots, [&](const MeasuredPiece& piece) {
    const std::size_t n = piece.distances.size();
    const std::size_t first = rows.first_row() + piece.first;
    const double* distances = piece.distances.data();
    const RelativeWeights weight(rows, piece.first);
    const auto make = [&](std::size_t i, double key) -> KeyedRow {
      return {key, first + i, piece.labels.at(i), weight(i), distances[i]};
    };
    if (both) by_weight.offer(n, [=](std::size_t i) { return key_of(numbers, first + i, weight(i)); }, make);
    by_distance.offer(n, [=](std::size_t i) { return key_of(numbers, first + i, weight(i) * distances[i]); }, make);
    const std::vector<std::size_t> counts =
        count_rows(piece.labels, {weight.values, weight.values != nullptr ? n : 0}, members.size(), rows.threads());
    std::ranges::transform(members, counts, members.begin(), std::plus());
  });
  if (rows.ranks() != nullptr) rows.ranks()->add(std::span(members));
  return {{std::move(by_weight).finish(rows.ranks()), count},
          {std::move(by_distance).finish(rows.ranks()), count},
          members};
}

std::vector<KeyedRow> lowest_by_weight(JobRows& rows, std::size_t count, Random numbers) {
  const RelativeWeights weight(rows, 0);
  const std::size_t first = rows.first_row();
  LowestRows lowest(count, rows.threads());
  lowest.offer(
      rows.shape().n, [=](std::size_t i) { return key_of(numbers, first + i, weight(i)); },
      [&](std::size_t i, double key) -> KeyedRow { return {key, first + i, 0, weight(i), 0}; });
  return std::move(lowest).finish(rows.ranks());
}

/// The rows of both samples, in the table's order. A pilot near which neither has a row stands for its own members.
std::vector<KeyedRow> stand_ins(const SampledPass& pass, std::span<const KeyedRow> pilots) {
  std::vector<KeyedRow> sampled;
  sampled.reserve(pass.by_weight.rows.size() + pass.by_distance.rows.size());
  std::ranges::set_union(pass.by_weight.rows, pass.by_distance.rows, std::back_inserter(sampled), {}, &KeyedRow::row,
                         &KeyedRow::row);
  std::vector<std::uint64_t> unseen = pass.members;
  for (KeyedRow& row : sampled) {
    row.weight /= std::max(pass.by_weight.chance(row.weight), pass.by_distance.chance(row.weight * row.distance));
    unseen[row.label] = 0;
  }
  const auto middle = std::ssize(sampled);
  for (std::size_t j = 0; j < pilots.size(); ++j) {
    if (unseen[j] > 0) sampled.push_back({0, pilots[j].row, j, pilots[j].weight * static_cast<double>(unseen[j]), 0});
  }
  std::ranges::sort(sampled.begin() + middle, sampled.end(), {}, &KeyedRow::row);
  std::ranges::inplace_merge(sampled, sampled.begin() + middle, {}, &KeyedRow::row);
  return sampled;
}

Coreset coreset_from(std::span<const KeyedRow> rows) {
  const double greatest = std::ranges::max(rows, {}, &KeyedRow::weight).weight;
  Coreset coreset{places_of(rows), std::vector<double>(rows.size())};
  std::ranges::transform(rows, coreset.weights.begin(), [=](const KeyedRow& row) { return row.weight / greatest; });
  return coreset;
}

}  // namespace

std::vector<std::size_t> draw_by_weight(JobRows& rows, std::size_t count, Random& random) {
  std::vector<KeyedRow> drawn = lowest_by_weight(rows, count, Random(random.bits()));
  std::ranges::sort(drawn, {}, &KeyedRow::rank);
  return places_of(drawn);
}

std::vector<std::size_t> resample_by_weight(JobRows& rows, std::size_t count, Random& random) {
  const PrioritySample sample(lowest_by_weight(rows, count + 1, Random(random.bits())), count);
  std::vector<double> ends;
  ends.reserve(sample.rows.size());
  double total = 0;
  for (const KeyedRow& row : sample.rows) ends.push_back(total += row.weight / sample.chance(row.weight));
  std::vector<std::size_t> drawn(count);
  for (std::size_t& row : drawn) row = sample.rows[draw_share(ends, random)].row;
  return drawn;
}

Coreset coreset_of(JobRows& rows, std::size_t size, std::size_t pilots_each, Random& random,
                   const std::function<void()>& between_passes) {
  const TraceRange range("coreset");
  if (size == rows.all_rows()) {
    std::vector<KeyedRow> all;
    for (std::size_t i = 0; i < rows.shape().n; ++i) {
      if (rows.weight(i) > 0) all.push_back({0, rows.first_row() + i, 0, rows.weight(i), 0});
    }
    return coreset_from(rows.ranks() != nullptr ? rows.ranks()->concatenate<KeyedRow>(all) : all);
  }

  const std::size_t d = rows.shape().d;
  const std::size_t more = std::max(pilots_each, least_pilots);
  std::vector<KeyedRow> drawn = lowest_by_weight(rows, more, Random(random.bits()));
  std::vector<KeyedRow> pilots;
  DistinctRows distinct(d, 2 * more);
  double before = HUGE_VAL;
  for (int passes = 1;; ++passes) {
    between_passes();
    const std::vector<double> values = rows.gather(places_of(drawn));
    for (std::size_t at = 0; at < drawn.size(); ++at) {
      if (distinct.add(&values[at * d])) pilots.push_back(drawn[at]);
    }
    // The first pass is the last only if every row is a pilot, which then stands for its members.
    const SampledPass pass = sample_pass(rows, distinct.values(), size / 2, passes > 1, Random(random.bits()));
    const double cost = pass.cost();
    if (cost == 0 || cost > telling_share * before || passes == most_passes)
      return coreset_from(stand_ins(pass, pilots));
    before = cost;
    drawn = pass.by_distance.rows;
    keep_lowest(drawn, more);
  }
}

}  // namespace kmbench::engine
