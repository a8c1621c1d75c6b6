#include "library/kmeans/start.hpp"

#include <fmt/core.h>

#include <numeric>

#include "kmbench/error.hpp"
#include "library/core/trace.hpp"
#include "library/kmeans/bisection.hpp"
#include "library/kmeans/coreset.hpp"
#include "library/kmeans/distinct_rows.hpp"
#include "library/kmeans/fit.hpp"
#include "library/kmeans/greedy.hpp"
#include "library/kmeans/median_cut.hpp"
#include "library/kmeans/one_column.hpp"
#include "library/kmeans/plus_plus.hpp"
#include "library/kmeans/search/search.hpp"
#include "library/kmeans/sparse/start.hpp"

namespace kmbench::engine {
namespace {

/// Adds rows until there are k, leaving out those whose weight is 0.
void take_distinct(const Points& points, std::span<const double> weights, std::size_t k, DistinctRows& chosen) {
  points.visit([&](const auto* x) {
    decltype(x) last = nullptr;
    for (std::size_t i = 0; i < points.n && chosen.size() < k; ++i, x += points.d) {
      if ((!weights.empty() && weights[i] == 0) || (last != nullptr && std::equal(x, x + points.d, last))) continue;
      check_stop();
      chosen.add(last = x);
    }
  });
}

void take_own_rows(const JobRows& rows, std::size_t k, DistinctRows& chosen) {
  const Points& all = rows.shape();
  const std::size_t stretch = std::max<std::size_t>(k, 0x10000 / all.d);
  for (std::size_t first = 0; first < all.n && chosen.size() < k; first += stretch) {
    take_distinct(rows.read(first, std::min(stretch, all.n - first)),
                  rows.weights().subspan(rows.weights().empty() ? 0 : first), k, chosen);
  }
}

/// The same from the whole table, in its order. The ranks take turns, and pass on what they find.
void take_first_rows(const JobRows& rows, std::size_t k, DistinctRows& chosen) {
  Shards* ranks = rows.ranks();
  if (ranks == nullptr) return take_own_rows(rows, k, chosen);
  const std::size_t d = rows.shape().d;
  for (std::size_t turn = 0; turn < ranks->size() && chosen.size() < k; ++turn) {
    const std::size_t before = chosen.size();
    if (turn == ranks->place()) take_own_rows(rows, k, chosen);
    const std::vector<double> found = ranks->concatenate(std::span(chosen.values()).subspan(before * d));
    take_distinct({found.data(), Element::float64, found.size() / d, d}, {}, k, chosen);
  }
}

/// In random order, and by weight if there are weights.
std::vector<std::size_t> sample_of(JobRows& rows, std::size_t count, Random& random) {
  if (rows.is_weighted()) return resample_by_weight(rows, count, random);
  return even_sample(rows.all_rows(), count, random);
}

/// The same, but no row comes twice, so there may be fewer than `count`.
std::vector<std::size_t> sample_without_repeats(JobRows& rows, std::size_t count, Random& random) {
  return rows.is_weighted() ? draw_by_weight(rows, count, random) : even_sample(rows.all_rows(), count, random);
}

/// The first k distinct rows of a sample. Few more than those are read.
void take_random_rows(JobRows& rows, std::size_t k, std::uint64_t seed, DistinctRows& chosen) {
  Random random(seed);
  const std::size_t count = start_sample_rows(rows.all_rows(), k);
  const std::vector<std::size_t> places = sample_without_repeats(rows, count, random);
  for (std::size_t done = 0, size = k; done < places.size() && chosen.size() < k; done += size, size = done) {
    const std::vector<double> values =
        rows.gather(std::span(places).subspan(done, std::min(size, places.size() - done)));
    take_distinct(points_of(values, rows.shape().d), {}, k, chosen);
  }
}

/// Up to so many centres, k-means++ is quick on few columns.
constexpr std::size_t most_seeded_narrow_centres = 256;

void round_each(std::span<double> values) {
  std::ranges::transform(values, values.begin(), [](double x) { return std::round(x); });
}

/// One exact round, in which each empty cluster takes a far row. Returns the inertia, and writes any `moved` centres.
double after_round(JobRows& rows, std::span<const double> centres, Memory memory, double* moved = nullptr) {
  const FitOptions options{
      .max_iter = 1, .metric = rows.is_cosine() ? Metric::cosine : Metric::euclidean, .empty = EmptyClusters::relocate};
  Run run(rows, options, centres, memory);
  run.solve();
  run.deliver({.centres = moved, .memory = memory});
  return run.inertia();
}

Start start_from(JobRows& rows, const StartRequest& request, const Searched& searched) {
  const std::span found(static_cast<double*>(searched.centres.get()), request.k * rows.shape().d);
  // A caller who counts the passes would not pay two more for a thousandth of the centres.
  if (searched.outcome.empty_clusters > (request.passes > 0 ? request.k / 1024 : 0))
    after_round(rows, found, rows.kernels().memory(), found.data());
  if (rows.kernels().memory() == Memory::device && !request.whole)
    return {{}, {}, found, Memory::device, searched.centres};
  Start start{std::vector<double>(found.size())};
  rows.kernels().download(start.centres.data(), found.data(), found.size_bytes());
  if (request.whole) round_each(start.centres);
  return start;
}

Searched search_from_random_rows(JobRows& rows, const StartRequest& request, int passes,
                                 const std::function<void()>& between_steps) {
  const TraceRange range("search");
  Random random(request.seed);
  const std::vector<std::size_t> seeds = sample_without_repeats(rows, request.k, random);
  return seeds.size() == request.k ? search_centres(rows, seeds, passes, request.strategy, random, between_steps)
                                   : Searched();
}

std::vector<double> greedy_centres(JobRows& rows, std::size_t k, const Random& random,
                                   const std::function<void()>& between_steps) {
  if (rows.ranks() == nullptr)
    return rows.gather(
        greedy::choose_rows(rows.read(0, rows.shape().n), rows.weights(), k, random, rows.threads(), between_steps));
  std::vector<std::size_t> all(rows.all_rows());
  std::iota(all.begin(), all.end(), 0);
  const std::vector<double> values = rows.gather(all);
  const std::vector<double> weights = rows.ranks()->concatenate(rows.weights());
  return rows.gather(
      greedy::choose_rows(points_of(values, rows.shape().d), weights, k, random, rows.threads(), between_steps));
}

/// Some centres, which may repeat, and may be too few or too many.
std::vector<double> seeded_centres(JobRows& rows, const StartRequest& request, const std::vector<double>& optimum,
                                   const std::function<void()>& between_steps) {
  Random random(request.seed);
  const auto [k, method] = std::pair(request.k, request.method);
  const std::size_t d = rows.shape().d;
  std::vector<double> means;
  if (method == StartMethod::sampled_plus_plus || method == StartMethod::median_cut) {
    const std::vector<double> sample = rows.gather(sample_of(rows, start_sample_rows(rows.all_rows(), k), random));
    if (method == StartMethod::sampled_plus_plus)
      return sampled_plus_plus(sample, d, k, random, rows.threads(), between_steps);
    means = median_cut(sample, d, k);
    if (request.whole || is_whole(rows.shape().type)) round_each(means);
  } else if (!optimum.empty()) {
    means = optimum;
    if (request.whole) round_each(means);
  } else if (method != StartMethod::plus_plus && d <= most_bisected_columns && k > most_seeded_narrow_centres) {
    means = bisection(rows, k, random, between_steps);
    if (request.whole) round_each(means);
  } else {
    return is_greedy(request, rows.all_rows(), d) ? greedy_centres(rows, k, random, between_steps)
                                                  : plus_plus(rows, k, random, between_steps);
  }
  if (!rows.is_cosine()) return means;
  // A mean of zeros has no direction.
  std::vector<double> kept;
  for (std::size_t at = 0; at < means.size(); at += d) {
    const std::span<const double> mean(&means[at], d);
    if (std::ranges::any_of(mean, [](double x) { return x != 0; })) kept.insert(kept.end(), mean.begin(), mean.end());
  }
  return kept;
}

/// If there are fewer than k distinct centres, it repeats the first and says so.
Start padded_start(const JobRows& rows, std::vector<double> distinct, std::size_t k) {
  const std::size_t d = rows.shape().d;
  const std::size_t found = distinct.size() / d;
  Start start{std::move(distinct)};
  if (found == k) return start;
  start.centres.resize(k * d);
  for (std::size_t j = found; j < k; ++j) std::copy_n(start.centres.data(), d, &start.centres[j * d]);
  start.notice = fmt::format("the data has only {} distinct {}{} for k = {}; the other centres start on the first",
                             found, found == 1 ? "row" : "rows", rows.is_weighted() ? " of some weight" : "", k);
  return start;
}

/// For dense rows, any start but the search.
Start distinct_start(JobRows& rows, const StartRequest& request, const std::function<void()>& between_steps) {
  const std::size_t k = request.k;
  const std::size_t d = rows.shape().d;
  DistinctRows chosen(d, k);
  const std::vector<double> optimum = seeks_optimum(request, d) ? column_optimum(rows, k) : std::vector<double>();
  if (request.method == StartMethod::random) {
    take_random_rows(rows, k, request.seed, chosen);
  } else if (request.method != StartMethod::first) {
    const std::vector<double> seeded = seeded_centres(rows, request, optimum, between_steps);
    take_distinct({seeded.data(), Element::float64, seeded.size() / d, d}, {}, k, chosen);
  }
  // A sample can miss rare rows, so what it leaves open comes from the whole table.
  take_first_rows(rows, k, chosen);
  Start start = padded_start(rows, chosen.values(), k);
  start.is_optimal = !optimum.empty();
  return start;
}

/// Sparse rows start on some of themselves. Any method but `first` and `random` is k-means++.
Start sparse_start(JobRows& rows, const StartRequest& request, const std::function<void()>& between_steps) {
  const std::size_t k = request.k;
  Random random(request.seed);
  std::vector<std::size_t> preferred;
  if (request.method == StartMethod::random) {
    preferred = sample_without_repeats(rows, start_sample_rows(rows.all_rows(), k), random);
  } else if (request.method != StartMethod::first) {
    preferred = sparse::plus_plus(rows, k, random, between_steps);
  }
  return padded_start(rows, rows.gather(sparse::distinct_rows(rows, preferred, k)), k);
}

}  // namespace

std::vector<std::size_t> even_sample(std::size_t n, std::size_t count, Random& random) {
  std::vector<std::size_t> places(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t first = n * i / count;
    places[i] = first + random.below(n * (i + 1) / count - first);
    std::swap(places[i], places[random.below(i + 1)]);
  }
  return places;
}

void require_start_size(std::size_t k, std::size_t n) {
  if (k == 0 || k > n)
    throw InputError(fmt::format("k = {} must be from 1 to the n = {} points; choose another k", k, n));
}

StartMethod start_named(std::string_view word) {
  const auto* found = std::ranges::find(start_names, word);
  if (found != start_names.end()) return static_cast<StartMethod>(found - start_names.begin());
  throw InputError(fmt::format("there is no start \"{}\"; choose {}", word, start_choices));
}

StartRequest StartRequest::of(const FitOptions& options, int restart) {
  return {options.k,      start_named(options.init), options.seed + static_cast<unsigned>(restart),
          options.passes, options.integer_centroids, options.strategy};
}

int search_passes(const StartRequest& request, std::size_t n, std::size_t d) {
  const std::size_t k = request.k;
  const bool pays = d > most_bisected_columns && k >= 32 && n >= 8 * k;
  const bool asked = request.method == StartMethod::search ||
                     (request.method == StartMethod::automatic && (request.passes > 0 || pays));
  if (!asked || !search::can_take(d, k)) return 0;
  if (request.passes > 0) return request.passes;
  // With many centres most passes are cheap. With very many rows for each centre, a few passes show it all.
  return static_cast<int>(std::clamp<std::size_t>(32768 * k / n, 3, k >= search::fewest_listed_centres ? 24 : 12));
}

bool is_greedy(const StartRequest& request, std::size_t n, std::size_t d) {
  return request.method == StartMethod::automatic && d > 1 && greedy::is_small(n, d, request.k) &&
         search_passes(request, n, d) == 0;
}

Start choose_start(const Points& points, const StartRequest& request, int threads, std::span<const double> weights,
                   Metric metric) {
  ContextState context({});
  HostPoints data(view_of(points), threads);
  data.require(ValueRule::finite, threads);
  JobRows rows(context, data, {weights}, metric, threads);
  return choose_start(rows, request, [] {});
}

Start choose_start(JobRows& rows, const StartRequest& request, const std::function<void()>& between_steps) {
  const std::size_t k = request.k;
  require_start_size(k, rows.all_rows());
  rows.weight_range();
  if (rows.sparse() != nullptr) return sparse_start(rows, request, between_steps);
  const int passes = search_passes(request, rows.all_rows(), rows.shape().d);
  const Searched searched = passes > 0 ? search_from_random_rows(rows, request, passes, between_steps) : Searched();
  if (!searched.outcome.is_resolved) return distinct_start(rows, request, between_steps);
  Start found = start_from(rows, request, searched);
  // Where many clusters are single rows or their copies, k-means++ often does better.
  if (request.passes > 0 || searched.outcome.tight_clusters < k / 8 + 1) return found;
  Start seeded = distinct_start(rows, request, between_steps);
  const bool is_better =
      after_round(rows, seeded.view(), seeded.memory) < after_round(rows, found.view(), found.memory);
  return std::move(is_better ? seeded : found);
}

}  // namespace kmbench::engine
