#include "library/kmeans/start.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>
#include <span>

#include "kmbench/error.hpp"
#include "library/core/prepared.hpp"
#include "library/core/random.hpp"
#include "library/core/slices.hpp"
#include "library/kmeans/median_cut.hpp"

namespace kmbench::engine {
namespace {

/// Centres that differ from each other, in the order in which they came.
class DistinctCentres {
 public:
  explicit DistinctCentres(std::size_t k) : k_(k) {}

  void take_from(const Points& points) {
    std::vector<double> row(points.d);
    points.visit_any([&](const auto* x) {
      for (std::size_t i = 0; i < points.n && seen_.size() < k_; ++i, x += points.d) {
        if (i > 0 && std::equal(x, x + points.d, x - points.d)) continue;
        std::copy_n(x, points.d, row.begin());
        if (seen_.insert(row).second) centres_.insert(centres_.end(), row.begin(), row.end());
      }
    });
  }

  void take_from(const Prepared& data) {
    const Points& all = data.points();
    const std::size_t stretch = std::max<std::size_t>(k_, 0x10000 / all.d);
    std::vector<std::byte> room;
    for (std::size_t first = 0; first < all.n && seen_.size() < k_; first += stretch)
      take_from(data.read(first, std::min(stretch, all.n - first), room));
  }

  Start finish() && {
    Start start{std::move(centres_), {}};
    if (seen_.size() == k_) return start;
    const std::size_t d = seen_.begin()->size();
    while (start.centres.size() < k_ * d) start.centres.push_back(start.centres[start.centres.size() % d]);
    start.notice = fmt::format("the data has only {} distinct {} for k = {}; the other centres start on the first",
                               seen_.size(), seen_.size() == 1 ? "row" : "rows", k_);
    return start;
  }

 private:
  std::size_t k_;
  std::set<std::vector<double>> seen_;
  std::vector<double> centres_;
};

/// One row from each of `count` even stretches of the table, shuffled.
std::vector<double> sample_of(const Prepared& data, std::size_t count, Random& random) {
  const Points& points = data.points();
  std::vector<std::size_t> rows(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t first = points.n * i / count;
    rows[i] = first + random.below(points.n * (i + 1) / count - first);
    std::swap(rows[i], rows[random.below(i + 1)]);
  }
  return data.gather(rows);
}

void reweigh_rows(std::span<const double> rows, std::span<const double> centre, const double* weights, double* result) {
  const std::size_t d = centre.size();
  for (std::size_t i = 0; i < rows.size() / d; ++i) {
    double distance = 0;
    for (std::size_t c = 0; c < d && distance < weights[i]; ++c) {
      const double difference = rows[i * d + c] - centre[c];
      distance += difference * difference;
    }
    result[i] = std::min(weights[i], distance);
  }
}

/// Each row's weight, were the row `centre` to become a centre. Returns their sum.
double reweigh(std::span<const double> sample, std::size_t centre, std::span<const double> weights,
               std::span<double> result, int threads) {
  const std::size_t d = sample.size() / weights.size();
  const Team team(sample.size() > 100'000 ? threads : 1);
  for_slices(team, weights.size(), [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    reweigh_rows(sample.subspan(first * d, (last - first) * d), sample.subspan(centre * d, d), weights.data() + first,
                 result.data() + first);
  });
  return std::accumulate(result.begin(), result.end(), 0.0);
}

std::size_t draw(std::span<const double> weights, double total, Random& random) {
  double left = random.uniform() * total;
  std::size_t chosen = 0;
  for (std::size_t i = 0; i < weights.size() && left >= 0; ++i) {
    chosen = weights[i] > 0 ? i : chosen;
    left -= weights[i];
  }
  return chosen;
}

/// Arthur and Vassilvitskii (2007), keeping the best of about 2 + ln k draws at each step, or of fewer on a large job.
/// Stops early if no weight is left.
std::vector<double> plus_plus(std::span<const double> sample, std::size_t d, std::size_t k, Random& random, int threads,
                              const std::function<void()>& between_centres) {
  const std::size_t affordable = (std::size_t{1} << 31) / sample.size() / k;
  const std::size_t draws = std::clamp<std::size_t>(affordable, 1, 2 + std::bit_width(k) * 2 / 3);
  std::vector<double> weights(sample.size() / d, HUGE_VAL);
  std::vector<double> tried(weights.size());
  std::vector<double> best(weights.size());
  std::vector<double> centres(sample.data(), sample.data() + d);
  double total = reweigh(sample, 0, weights, weights, threads);
  while (centres.size() < k * d && total > 0) {
    between_centres();
    double least = HUGE_VAL;
    std::size_t chosen = 0;
    for (std::size_t attempt = 0; attempt < draws; ++attempt) {
      const std::size_t row = draw(weights, total, random);
      if (const double sum = reweigh(sample, row, weights, tried, threads); sum < least) {
        least = sum;
        chosen = row;
        best.swap(tried);
      }
    }
    weights.swap(best);
    total = least;
    centres.insert(centres.end(), &sample[chosen * d], &sample[chosen * d] + d);
  }
  return centres;
}

}  // namespace

void require_start_size(std::size_t k, std::size_t n) {
  if (k == 0 || k > n)
    throw InputError(fmt::format("k = {} must be from 1 to the n = {} points; choose another k", k, n));
}

StartMethod start_named(std::string_view word) {
  const auto* found = std::ranges::find(start_names, word);
  if (found != start_names.end()) return static_cast<StartMethod>(found - start_names.begin());
  throw InputError(fmt::format("there is no start \"{}\"; choose kmeans++, median-cut, random or first", word));
}

Start choose_start(const Points& points, std::size_t k, StartMethod method, std::uint64_t seed, int threads) {
  return choose_start(HostPoints(view_of(points)), k, method, seed, threads, [] {});
}

Start choose_start(const Prepared& data, std::size_t k, StartMethod method, std::uint64_t seed, int threads,
                   const std::function<void()>& between_centres) {
  const Points& points = data.points();
  require_start_size(k, points.n);
  DistinctCentres chosen(k);
  if (method != StartMethod::first) {
    Random random(seed);
    std::vector<double> rows = sample_of(data, start_sample_rows(points.n, k), random);
    if (method == StartMethod::plus_plus) rows = plus_plus(rows, points.d, k, random, threads, between_centres);
    if (method == StartMethod::median_cut) rows = median_cut(rows, points.d, k);
    if (is_whole(points.type)) std::ranges::transform(rows, rows.begin(), [](double x) { return std::round(x); });
    chosen.take_from({rows.data(), Element::float64, rows.size() / points.d, points.d});
  }
  // A sample can miss rare rows, so what it leaves open comes from the whole table.
  chosen.take_from(data);
  return std::move(chosen).finish();
}

}  // namespace kmbench::engine
