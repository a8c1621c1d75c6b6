#include "library/kmeans/means.hpp"

#include <atomic>

#include "library/core/trace.hpp"
#include "library/core/unit_length.hpp"
#include "library/kmeans/lowest_rows.hpp"
#include "library/kmeans/passes.hpp"

namespace kmbench::engine {
namespace {

std::vector<std::size_t> empty_clusters(const SumLayout& layout, const std::uint64_t* totals, std::size_t k) {
  std::vector<std::size_t> empty;
  for (std::size_t j = 0; j < k; ++j) {
    if (layout.mass(reinterpret_cast<const std::int64_t*>(totals + j * layout.stride())) == 0) empty.push_back(j);
  }
  return empty;
}

bool lies_on(const Points& points, std::size_t i, const double* centre, double rounding) {
  for (std::size_t c = 0; c < points.d; ++c) {
    if (std::abs(points.at(i, c) - centre[c]) > rounding * std::abs(centre[c])) return false;
  }
  return true;
}

/// Leaves out the rows that the contract never takes.
std::vector<KeyedRow> farthest_rows(const Job& job, std::span<const double> centres, std::size_t count) {
  JobRows& rows = *job.rows;
  const std::size_t d = rows.shape().d;
  const double rounding = mean_rounding(job.metric);
  // A point that lies on its centre is within this squared distance. Few others are, so the values are seldom read.
  const double widest = rounding * std::abs(std::ranges::max(centres, {}, [](double x) { return std::abs(x); }));
  const double reach = 2 * static_cast<double>(d) * (widest * widest);
  const auto is_in_doubt = [=](double distance) { return distance > 0 && distance <= reach; };

  LowestRows lowest(count, rows.threads());
  measure_pieces(rows, centres, Adding::in_order, [&](const MeasuredPiece& piece) {
    const std::size_t n = piece.distances.size();
    const OwnedPoints values =
        std::ranges::any_of(piece.distances, is_in_doubt) ? rows.read(piece.first, n) : OwnedPoints();
    const auto may_be_taken = [&](std::size_t i) {
      if (rows.weight(piece.first + i) == 0 || piece.distances[i] == 0) return false;
      return !is_in_doubt(piece.distances[i]) || !lies_on(values, i, &centres[piece.labels.at(i) * d], rounding);
    };
    lowest.offer(
        n, [&](std::size_t i) { return may_be_taken(i) ? -piece.distances[i] : HUGE_VAL; },
        [&](std::size_t i, double key) -> KeyedRow {
          return {key, rows.first_row() + piece.first + i, piece.labels.at(i), rows.weight(piece.first + i), -key};
        });
  });
  std::vector<KeyedRow> farthest = std::move(lowest).finish(rows.ranks());
  std::ranges::sort(farthest, {}, &KeyedRow::rank);
  return farthest;
}

}  // namespace

bool relocate_points(const Job& job, const SumLayout& layout, std::span<const double> centres,
                     std::span<std::uint64_t> totals) {
  const TraceRange range("relocate");
  const std::vector<std::size_t> empty = empty_clusters(layout, totals.data(), job.k());
  const std::vector<KeyedRow> taken = farthest_rows(job, centres, empty.size());
  if (taken.empty()) return false;
  std::vector<std::size_t> places(taken.size());
  std::ranges::transform(taken, places.begin(), &KeyedRow::row);
  const std::vector<double> values = job.rows->gather(places);

  for (std::size_t t = 0; t < taken.size(); ++t) {
    layout.cut_row(taken[t].weight, &values[t * layout.d], [&](std::size_t at, std::uint64_t limb) {
      totals[empty[t] * layout.stride() + at] += limb;
      totals[taken[t].label * layout.stride() + at] -= limb;
    });
  }
  return true;
}

Means::Means(const Job& job, const SumLayout& layout)
    : job_(job), layout_(layout), moves_(job.least_movement >= 0 ? job.k() : 0) {}

void Means::begin(const std::uint64_t* totals, std::span<const double> centres) {
  totals_ = totals;
  std::ranges::fill(moves_, 0);
  relocated_before_ = relocated_;
  relocated_ = job_.empty == EmptyClusters::relocate && !empty_clusters(layout_, totals, job_.k()).empty();
  if (!relocated_) return;
  patched_.assign(totals, totals + job_.k() * layout_.stride());
  none_to_take_ = !relocate_points(job_, layout_, centres, patched_);
  totals_ = patched_.data();
}

bool Means::move(std::size_t j, double* centre, double scale, double& squares) {
  const std::size_t d = layout_.d;
  const auto* limbs = reinterpret_cast<const std::int64_t*>(totals_ + j * layout_.stride());
  const double mass = layout_.is_weighted() ? layout_.mass(limbs) : static_cast<double>(limbs[layout_.mass_at()]);
  squares = 0;
  if (mass == 0) return false;
  const auto mean_of = [&](std::size_t c) { return layout_.mean(limbs, c, mass); };
  const auto move_to = [&](const auto& value_of) {
    bool moved = false;
    double plain = 0;
    double scaled = 0;
    for (std::size_t c = 0; c < d; ++c) {
      const double value = value_of(c);
      const double step = value - centre[c];
      moved |= value != centre[c];
      centre[c] = value;
      plain += step * step;
      scaled += (step * scale) * (step * scale);
    }
    squares = scaled;
    if (!moves_.empty()) moves_[j] = plain;
    return moved;
  };
  if (job_.metric == Metric::euclidean)
    return move_to([&](std::size_t c) { return job_.integer_centroids ? std::trunc(mean_of(c)) : mean_of(c); });
  std::vector<double> mean(d);
  for (std::size_t c = 0; c < d; ++c) mean[c] = mean_of(c);
  return scale_to_unit_length(mean.data(), d, mean.data()) && move_to([&](std::size_t c) { return mean[c]; });
}

bool Means::move_all(const std::uint64_t* totals, std::span<double> centres, int round) {
  begin(totals, centres);
  std::atomic<bool> any_moved = false;
  for_slices(Team(job_.threads, centres.size(), 2048), job_.k(),
             [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
               double squares = 0;
               bool moved = false;
               for (std::size_t j = first; j < last; ++j) moved |= move(j, &centres[j * layout_.d], 1, squares);
               if (moved) any_moved = true;
             });
  end(round);
  return any_moved;
}

}  // namespace kmbench::engine
