// A uniform sample misses rare clusters, and they are the rows that lie far from the sample. So some rows are drawn as
// guides, and a pass measures every row against them. Half of the summary is then drawn by weight, and half by weight
// times squared distance. While the farthest rows, taken as more guides, cut the total distance by much, they were
// hiding others, and the pass is made again.
//
// Each draw is a priority sample (Duffield, Lund and Thorup, 2007). A row's key is a random number, which depends on
// the seed and the row alone, over its score. The lowest keys are taken, and the next key, t, gives each its chance of
// min(1, t score). That needs no total of the scores, so nothing depends on the order of the rows, and a far outlier
// takes only one place.
#include "library/kmeans/summary.hpp"

#include "library/core/trace.hpp"
#include "library/kmeans/distinct_rows.hpp"
#include "library/kmeans/lowest_rows.hpp"
#include "library/kmeans/passes.hpp"

namespace kmbench::engine {
namespace {

constexpr std::size_t least_guides = 16;
constexpr int most_passes = 8;
/// Another pass follows one that left less than this share of the total distance.
constexpr double telling_share = 0.25;

double key_of(const Random& numbers, std::size_t row, double score) {
  return score > 0 ? numbers.uniform_after(row) / score : HUGE_VAL;
}

struct PrioritySample {
  std::vector<KeyedRow> rows;
  double threshold = HUGE_VAL;

  /// From one more than the sample is to hold.
  PrioritySample(LowestRows lowest, std::size_t count, Ranks* ranks) : rows(std::move(lowest).finish(ranks)) {
    if (rows.size() <= count) return;
    threshold = rows.back().key;
    rows.pop_back();
  }

  [[nodiscard]] double chance(double score) const {
    return score > 0 ? std::clamp(threshold * score, 0x1p-60, 1.0) : 0;
  }
};

struct SampledPass {
  PrioritySample by_weight;
  PrioritySample by_distance;
  std::vector<std::uint64_t> members;  ///< how many rows of some weight each guide is nearest to

  /// An estimate of the rows' weighted squared distances from the guides.
  [[nodiscard]] double cost() const {
    double total = 0;
    for (const KeyedRow& row : by_distance.rows)
      total += row.weight * row.distance / by_distance.chance(row.weight * row.distance);
    return total;
  }
};

void count_members(const JobRows& rows, const MeasuredPiece& piece, std::span<std::uint64_t> members) {
  const std::size_t n = piece.labels.n;
  const Team team(rows.threads(), n, 0x10000 + 8 * members.size());
  std::vector<std::vector<std::uint32_t>> parts(team.parts);
  for_slices(team, n, [&](std::size_t part, std::size_t first, std::size_t last) {
    std::vector<std::uint32_t> own(members.size());
    piece.labels.visit([&](const auto* labels) {
      for (std::size_t i = first; i < last; ++i) own[labels[i]] += rows.weight(piece.first + i) > 0 ? 1 : 0;
    });
    parts[part] = std::move(own);
  });
  for (const std::vector<std::uint32_t>& own : parts)
    std::ranges::transform(members, own, members.begin(), std::plus());
}

/// Without `both`, the sample by weight is left empty.
SampledPass sample_pass(JobRows& rows, std::span<const double> guides, std::size_t count, bool both, Random numbers) {
  LowestRows by_weight(count + 1, rows.threads());
  LowestRows by_distance(count + 1, rows.threads());
  std::vector<std::uint64_t> members(guides.size() / rows.shape().d);
  measure_pieces(rows, guides, Adding::interleaved, [&](const MeasuredPiece& piece) {
    const std::size_t n = piece.distances.size();
    const std::size_t first = rows.first_row() + piece.first;
    const double* distances = piece.distances.data();
    const double* weights = rows.weights().empty() ? nullptr : &rows.weights()[piece.first];
    const auto weight = [=](std::size_t i) { return weights != nullptr ? weights[i] : 1; };
    const auto make = [&](std::size_t i, double key) -> KeyedRow {
      return {key, first + i, piece.labels.at(i), weight(i), distances[i]};
    };
    if (both) by_weight.offer(n, [=](std::size_t i) { return key_of(numbers, first + i, weight(i)); }, make);
    by_distance.offer(n, [=](std::size_t i) { return key_of(numbers, first + i, weight(i) * distances[i]); }, make);
    count_members(rows, piece, members);
  });
  if (rows.ranks() != nullptr) rows.ranks()->add(std::span(members));
  return {{std::move(by_weight), count, rows.ranks()}, {std::move(by_distance), count, rows.ranks()}, members};
}

std::vector<KeyedRow> lowest_by_weight(JobRows& rows, std::size_t count, Random numbers) {
  // Relative to the greatest, no weight is so small that every key overflows.
  const ColumnRange* range = rows.weight_range();
  const double greatest = range != nullptr ? range->max : 1;
  const double* weights = range != nullptr ? rows.weights().data() : nullptr;
  const std::size_t first = rows.first_row();
  LowestRows lowest(count, rows.threads());
  lowest.offer(
      rows.shape().n,
      [=](std::size_t i) { return key_of(numbers, first + i, weights != nullptr ? weights[i] / greatest : 1); },
      [&](std::size_t i, double key) -> KeyedRow { return {key, first + i, 0, rows.weight(i), 0}; });
  return std::move(lowest).finish(rows.ranks());
}

std::vector<std::size_t> places_of(std::span<const KeyedRow> rows) {
  std::vector<std::size_t> places(rows.size());
  std::ranges::transform(rows, places.begin(), &KeyedRow::row);
  return places;
}

/// The rows of both samples. A guide near which neither has a row stands for its own members.
std::vector<KeyedRow> stand_ins(const SampledPass& pass, std::span<const KeyedRow> guides) {
  std::vector<KeyedRow> all = pass.by_weight.rows;
  all.insert(all.end(), pass.by_distance.rows.begin(), pass.by_distance.rows.end());
  std::vector<std::uint64_t> unseen = pass.members;
  for (KeyedRow& row : all) {
    row.weight /= std::max(pass.by_weight.chance(row.weight), pass.by_distance.chance(row.weight * row.distance));
    unseen[row.label] = 0;
  }
  for (std::size_t j = 0; j < guides.size(); ++j) {
    if (unseen[j] > 0) all.push_back({0, guides[j].row, j, guides[j].weight * static_cast<double>(unseen[j]), 0});
  }
  return all;
}

/// Each row once, in the table's order.
Summary summary_of(std::vector<KeyedRow> rows) {
  std::ranges::sort(rows, {}, [](const KeyedRow& row) { return std::pair(row.row, row.weight); });
  rows.erase(std::ranges::unique(rows, {}, &KeyedRow::row).begin(), rows.end());
  const double greatest = std::ranges::max(rows, {}, &KeyedRow::weight).weight;
  Summary summary{places_of(rows), {}};
  for (const KeyedRow& row : rows) summary.weights.push_back(row.weight / greatest);
  return summary;
}

}  // namespace

std::vector<std::size_t> draw_by_weight(JobRows& rows, std::size_t count, Random& random) {
  return places_of(lowest_by_weight(rows, count, Random(random.bits())));
}

Summary summarize(JobRows& rows, std::size_t k, Random& random, const std::function<void()>& between_passes) {
  const TraceRange range("summary");
  const std::size_t size = summary_rows(rows.all_rows(), k);
  if (size == rows.all_rows()) {
    std::vector<KeyedRow> all;
    for (std::size_t i = 0; i < rows.shape().n; ++i) {
      if (rows.weight(i) > 0) all.push_back({0, rows.first_row() + i, 0, rows.weight(i), 0});
    }
    return summary_of(rows.ranks() != nullptr ? rows.ranks()->concatenate<KeyedRow>(all) : all);
  }

  const std::size_t d = rows.shape().d;
  const std::size_t more = std::max(k, least_guides);
  std::vector<KeyedRow> drawn = lowest_by_weight(rows, more, Random(random.bits()));
  std::vector<KeyedRow> guides;
  DistinctRows distinct(d);
  double before = HUGE_VAL;
  for (int passes = 1;; ++passes) {
    between_passes();
    const std::vector<double> values = rows.gather(places_of(drawn));
    for (std::size_t at = 0; at < drawn.size(); ++at) {
      if (distinct.add(&values[at * d])) guides.push_back(drawn[at]);
    }
    // The first pass is the last only if every row is a guide, which then stands for its members.
    const SampledPass pass = sample_pass(rows, distinct.values(), size / 2, passes > 1, Random(random.bits()));
    const double cost = pass.cost();
    if (cost == 0 || cost > telling_share * before || passes == most_passes) return summary_of(stand_ins(pass, guides));
    before = cost;
    drawn = pass.by_distance.rows;
    drawn.resize(std::min(drawn.size(), more));
  }
}

}  // namespace kmbench::engine
