#include "library/kmeans/bisection.hpp"

#include <numeric>

#include <queue>
#include "kmbench/engine.hpp"
#include "library/core/slices.hpp"
#include "library/core/trace.hpp"
#include "library/kmeans/coreset.hpp"

namespace kmbench::engine {
namespace {

using Columns = std::array<double, most_bisected_columns>;

struct WeighedRow {
  Columns at{};
  double weight = 0;
};

double product_of(const Columns& one, const Columns& other) {
  return one[0] * other[0] + one[1] * other[1] + (one[2] * other[2] + one[3] * other[3]);
}

Columns difference_of(const Columns& one, const Columns& other) {
  return {one[0] - other[0], one[1] - other[1], one[2] - other[2], one[3] - other[3]};
}

/// Weighted sums of some rows.
struct Moments {
  Columns sums{};
  double weight = 0;

  void add(const Columns& row, double own) {
    weight += own;
    for (std::size_t c = 0; c < sums.size(); ++c) sums[c] += own * row[c];
  }
  [[nodiscard]] Columns mean() const {
    const double divisor = weight > 0 ? weight : 1;
    return {sums[0] / divisor, sums[1] / divisor, sums[2] / divisor, sums[3] / divisor};
  }
};

struct Cell {
  std::size_t first = 0;
  std::size_t last = 0;
  Columns mean{};
  double weight = 0;
  // The plane of its cut, about the mean.
  Columns normal{};
  double height = 0;
  double gain = 0;

  Cell() = default;
  Cell(std::span<const WeighedRow> all, std::size_t begin, std::size_t end) : first(begin), last(end) {
    // The rows are measured from the first of them, so that equal ones have no loss.
    const auto rows = all.subspan(first, last - first);
    Moments whole;
    Columns squares{};
    for (const WeighedRow& row : rows) {
      const Columns shifted = difference_of(row.at, rows[0].at);
      whole.add(shifted, row.weight);
      for (std::size_t c = 0; c < squares.size(); ++c) squares[c] += row.weight * shifted[c] * shifted[c];
    }
    const Columns shift = whole.mean();
    weight = whole.weight;
    for (std::size_t c = 0; c < squares.size(); ++c) {
      mean[c] = rows[0].at[c] + shift[c];
      squares[c] = std::max(squares[c] - whole.sums[c] * shift[c], 0.0);
    }
    normal[static_cast<std::size_t>(std::ranges::max_element(squares) - squares.begin())] = 1;
    // A large cell is cut many times more, so its plane matters little. And a cut that misses a far row gains little,
    // but must be made all the same.
    const bool is_large = rows.size() > 1024;
    for (int round = 0; round < 2 && !is_large; ++round) improve(rows);
    gain = std::max(gain, std::accumulate(squares.begin(), squares.end(), 0.0) * (is_large ? 0.4 : 0.15));
  }

  [[nodiscard]] bool is_above(const Columns& shifted) const { return product_of(shifted, normal) > height; }

  /// A round of k-means for two centres.
  void improve(std::span<const WeighedRow> rows) {
    Moments above;
    for (const WeighedRow& row : rows) {
      const Columns shifted = difference_of(row.at, mean);
      above.add(shifted, is_above(shifted) ? row.weight : 0);
    }
    const Moments below{difference_of({}, above.sums), weight - above.weight};
    if (above.weight == 0 || below.weight <= 0) return;
    normal = difference_of(above.mean(), below.mean());
    height = (product_of(above.mean(), normal) + product_of(below.mean(), normal)) / 2;
    gain = product_of(above.sums, normal);
  }

  [[nodiscard]] std::pair<double, std::size_t> rank() const { return {-gain, first}; }

  /// Keeps the rows below its plane, in their order, and returns a cell of the others. That has no rows if rounding
  /// leaves all on one side.
  Cell cut(std::span<WeighedRow> rows, std::span<WeighedRow> room) {
    std::size_t lower = first;
    std::size_t upper = first;
    for (std::size_t i = first; i < last; ++i) {
      const std::size_t above = is_above(difference_of(rows[i].at, mean)) ? 1 : 0;
      rows[lower] = room[upper] = rows[i];
      lower += 1 - above;
      upper += above;
    }
    std::ranges::copy(room.subspan(first, upper - first), rows.subspan(lower).begin());
    gain = 0;
    if (lower == first || lower == last) return {};
    const Cell others(rows, lower, last);
    *this = Cell(rows, first, lower);
    return others;
  }
};

std::vector<Cell> cut_into(std::size_t k, std::span<WeighedRow> all, int threads) {
  std::vector<WeighedRow> room(all.size());
  std::vector<Cell> cells{{all, 0, all.size()}};
  while (cells.size() < k) {
    // A half gains much less than its cell as a rule, so all these would be cut before any of their halves.
    const double greatest = std::ranges::max(cells, {}, &Cell::gain).gain;
    if (greatest == 0) break;
    const auto others = std::ranges::partition(cells, [=](const Cell& cell) { return 1.5 * cell.gain > greatest; });
    const std::size_t before = cells.size();
    const std::size_t count = std::min(before - others.size(), k - before);
    std::ranges::nth_element(cells.begin(), cells.begin() + static_cast<std::ptrdiff_t>(count), others.begin(), {},
                             &Cell::rank);
    cells.resize(before + count);
    const std::size_t pieces = std::min<std::size_t>(count, 256);
    for_pieces(Team(threads, count * all.size() / before, 0x1000), pieces,
               [&](std::size_t /*part*/, std::size_t piece) {
                 for (std::size_t at = count * piece / pieces; at < count * (piece + 1) / pieces; ++at)
                   cells[before + at] = cells[at].cut(all, room);
               });
    std::erase_if(cells, [](const Cell& cell) { return cell.first == cell.last; });
  }
  std::ranges::sort(cells, {}, &Cell::first);
  return cells;
}

/// Joins the two neighbouring cells that add least to the loss, again and again (Ward, 1963).
void join_until(std::size_t k, std::vector<Cell>& cells, int threads) {
  if (cells.size() <= k) return;
  // With so many neighbours each, the cells fall into fewer than k groups that have none between them.
  const std::size_t each = std::min<std::size_t>(6, cells.size() - 1);
  std::vector<Columns> means(cells.size());
  std::ranges::transform(cells, means.begin(), &Cell::mean);
  const Points table{means.data(), Element::float64, means.size(), most_bisected_columns};
  const NearestResult near = NearestIndex(PreparedData(Context({.threads = threads}), view_of(table))).search(each);

  using Edge = std::tuple<double, std::uint32_t, std::uint32_t>;
  const auto edge = [&](std::uint32_t one, std::uint32_t other) {
    const Columns apart = difference_of(cells[one].mean, cells[other].mean);
    return Edge{product_of(apart, apart) / (1 / cells[one].weight + 1 / cells[other].weight), one, other};
  };
  std::vector<Edge> all(near.neighbours.size());
  for (std::size_t at = 0; at < all.size(); ++at)
    all[at] = edge(static_cast<std::uint32_t>(at / each), near.neighbours[at]);
  std::priority_queue edges(std::greater<Edge>(), std::move(all));
  std::vector<std::uint32_t> joined(cells.size());
  std::iota(joined.begin(), joined.end(), 0);
  const auto owner = [&](std::uint32_t cell) {
    while (joined[cell] != cell) cell = joined[cell] = joined[joined[cell]];
    return cell;
  };
  for (std::size_t left = cells.size(); left > k;) {
    const auto [listed, first, second] = edges.top();
    edges.pop();
    const auto [cost, one, other] = edge(owner(first), owner(second));
    if (one == other) continue;
    if (cost > listed) {
      edges.emplace(cost, one, other);
      continue;
    }
    Moments both;
    for (const std::uint32_t cell : {one, other})
      both.add(difference_of(cells[cell].mean, cells[one].mean), cells[cell].weight);
    cells[one].mean = difference_of(cells[one].mean, difference_of({}, both.mean()));
    cells[one].weight = both.weight;
    cells[other].last = cells[other].first;
    joined[other] = one;
    --left;
  }
  std::erase_if(cells, [](const Cell& cell) { return cell.first == cell.last; });
}

}  // namespace

std::vector<double> bisection(JobRows& rows, std::size_t k, Random& random,
                              const std::function<void()>& between_steps) {
  // The pilots have only to show which rows lie far from the rest.
  const Coreset coreset = coreset_of(rows, coreset_rows(rows.all_rows(), 2 * k), 64, random, between_steps);
  const TraceRange range("bisection");
  const std::size_t d = rows.shape().d;
  const std::vector<double> values = rows.gather(coreset.rows);
  std::vector<WeighedRow> all(coreset.rows.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::copy_n(&values[i * d], d, all[i].at.begin());
    all[i].weight = std::max(coreset.weights[i], 0x1p-300);
  }
  std::vector<Cell> cells = cut_into(2 * k, all, rows.threads());
  between_steps();
  join_until(k, cells, rows.threads());
  std::vector<double> means;
  for (const Cell& cell : cells) std::copy_n(cell.mean.begin(), d, std::back_inserter(means));
  return means;
}

}  // namespace kmbench::engine
