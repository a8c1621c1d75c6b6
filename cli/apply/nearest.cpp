#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/support/console.hpp"
#include "bench/support/names.hpp"
#include "bench/support/outputs.hpp"
#include "cli/apply/cluster.hpp"
#include "cli/apply/commands.hpp"
#include "cli/apply/matching.hpp"
#include "cli/apply/row_file.hpp"
#include "cli/apply/summary.hpp"
#include "datasets/columns.hpp"
#include "datasets/gaps.hpp"
#include "datasets/limits.hpp"
#include "datasets/write.hpp"
#include "impls/registry.hpp"
#include "kmbench/engine.hpp"
#include "library/core/contract.hpp"

namespace kmbench::bench {
namespace {

/// With their columns in the points' order.
data::NamedTable read_queries(const NearestRequest& request, const data::NamedTable& points) try {
  if (request.queries.empty()) return {};
  data::ReadOptions options = request.read;
  const data::ReadOptions& own = request.read_queries;
  if (!own.columns.empty()) options.columns = own.columns;
  if (!own.skip_lines.empty()) options.skip_lines = own.skip_lines;
  if (own.header) options.header = own.header;
  options.wanted_names = data::saved_names(points.names);
  options.wanted_width = points.d;
  data::NamedTable queries = read_input(request.queries, options);
  const std::vector<std::size_t> order = matching_columns(
      {"the points", points.d, points.names}, {"the queries", queries.d, queries.names}, !options.columns.empty());
  if (!std::ranges::is_sorted(order)) static_cast<data::Table&>(queries) = data::take_columns(queries, order);
  return queries;
} catch (const InputError& error) {
  throw InputError(fmt::format(
      "{}. For the queries alone there are --query-columns, --query-skip-lines and --query-header", error.what()));
}

std::vector<std::uint8_t> read_mask(const NearestRequest& request, const data::NamedTable& points) {
  if (request.mask.empty()) return {};
  const std::vector<double> numbers = numbers_for_rows(
      {"--mask", request.mask, {.drop_missing = request.read.drop_missing, .takes_flags = false}}, points, 0, points.n);
  const auto bad = std::ranges::find_if(numbers, [](double number) { return number != 0 && number != 1; });
  if (bad != numbers.end()) {
    throw InputError(
        fmt::format("{}: its entry {} is {}; a mask holds 1 for a row that can be a neighbour, and otherwise 0",
                    data::display_name(request.mask),
                    data::row_of_point(static_cast<std::size_t>(bad - numbers.begin()), points.dropped) + 1, *bad));
  }
  return {numbers.begin(), numbers.end()};
}

NearestResult search(const Implementation& implementation, const NearestJob& job, const data::NamedTable& points,
                     const data::NamedTable& queries) try {
  const std::string doing = fmt::format("searching {} points on {}", job.points.n, implementation.name);
  const double answer =
      static_cast<double>(job.asked().n) * static_cast<double>(job.k) * (sizeof(std::uint32_t) + sizeof(double));
  data::require_memory(answer + static_cast<double>(implementation.needs(shape_of(job)).host_bytes), doing);
  const std::jthread progress = show_progress(doing);
  return run(implementation, job);
} catch (const DataError& error) {
  throw InputError(in_terms_of_file(error, error.fault().input == Input::queries ? queries : points));
}

/// Of each query's distance to its neighbour of one rank.
struct Spread {
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  long double sum = 0;
  std::size_t zeros = 0;
  std::size_t count = 0;

  Spread(std::span<const double> distances, std::size_t k, std::size_t rank) {
    for (std::size_t at = rank; at < distances.size(); at += k, ++count) {
      least = std::min(least, distances[at]);
      greatest = std::max(greatest, distances[at]);
      sum += distances[at];
      zeros += distances[at] == 0 ? 1 : 0;
    }
  }

  [[nodiscard]] double mean() const { return static_cast<double>(sum) / static_cast<double>(count); }
  [[nodiscard]] std::string json() const {
    return fmt::format(R"({{"min": {}, "mean": {}, "max": {}, "sum": {}}})", least, mean(), greatest,
                       static_cast<double>(sum));
  }
  [[nodiscard]] std::string text() const {
    return fmt::format("least {:.6g}, mean {:.6g}, greatest {:.6g}", least, mean(), greatest);
  }
};

std::string heading_of(const NearestJob& job, std::string_view implementation) {
  return fmt::format(
      "{} points of {}, {}{}", job.points.n, counted(job.points.d, "column"),
      job.has_queries() ? fmt::format("{} {}, ", job.queries.n, job.queries.n > 1 ? "queries" : "query") : "",
      implementation);
}

void print_summary(const NearestJob& job, const data::NeighbourTable& found, std::string_view implementation,
                   bool json) {
  const Spread first(found.answer.distances, job.k, 0);
  const Spread last(found.answer.distances, job.k, job.k - 1);
  const bool is_product = job.metric == Metric::inner_product;
  if (json) {
    fmt::print(R"({{"n": {}, "d": {}, "impl": "{}", "dropped": {}, "duplicates": {}, "distance": {}, )"
               R"("k": {}, "queries": {}, "metric": "{}", "kth_distance": {}, "notices": {}}})"
               "\n",
               job.points.n, job.points.d, implementation, found.dropped_points.size(),
               is_product ? "null" : std::to_string(first.zeros), first.json(), job.k, job.queries.n,
               word_for(job.metric), last.json(), notices_json());
    return;
  }
  const char* distance = std::array{"distance", "cosine distance", "inner product", "squared distance"}.at(
      static_cast<std::size_t>(job.metric));
  fmt::print("{}\n{} {} neighbour: {}\n", heading_of(job, implementation), distance,
             is_product ? "with the first" : "to the nearest", first.text());
  if (job.k > 1) fmt::print("{} {} the last of the {}: {}\n", distance, is_product ? "with" : "to", job.k, last.text());
  if (!is_product) fmt::print("{} with a duplicate: {}\n", job.has_queries() ? "queries" : "points", first.zeros);
}

RadiusResult search_within(const NearestJob& job, const Implementation& implementation, double radius,
                           const data::NamedTable& points, const data::NamedTable& queries) try {
  const std::jthread progress =
      show_progress(fmt::format("searching {} points on {}", job.points.n, implementation.name));
  const Context context({.backend = backend_of(implementation), .threads = job.threads});
  const NearestIndex index({context, view_of(job.points)},
                           {job.metric, std::string(job.strategy), job.mask, job.queries.n});
  return job.has_queries() ? index.search_within(view_of(job.queries), radius) : index.search_within(radius);
} catch (const DataError& error) {
  throw InputError(in_terms_of_file(error, error.fault().input == Input::queries ? queries : points));
}

void report_radius(const NearestRequest& request, const NearestJob& job, const Implementation& implementation,
                   const data::NamedTable& points, const data::NamedTable& queries) {
  const RadiusResult found = search_within(job, implementation, *request.radius, points, queries);
  if (!request.out.empty()) {
    print_notices(points.row_notices);
    print_notices(queries.row_notices);
    Outputs outputs;
    data::write_pairs(outputs.add(request.out), found, points.dropped, (job.has_queries() ? queries : points).dropped);
    outputs.commit();
  }
  std::vector<std::size_t> counts(job.asked().n);
  std::transform(found.starts.begin() + 1, found.starts.end(), found.starts.begin(), counts.begin(), std::minus());
  const auto alone = std::ranges::count(counts, 0U);
  if (request.json) {
    fmt::print(R"({{"n": {}, "d": {}, "impl": "{}", "dropped": {}, "radius": {}, "queries": {}, "metric": "{}", )"
               R"("pairs": {}, "most": {}, "alone": {}, "notices": {}}})"
               "\n",
               job.points.n, job.points.d, implementation.name, points.dropped.size(), *request.radius, job.queries.n,
               word_for(job.metric), found.neighbours.size(), std::ranges::max(counts), alone, notices_json());
    return;
  }
  fmt::print("{}\nneighbours within {}: {} in all, and at most {} each\n{} with none: {}\n",
             heading_of(job, implementation.name), *request.radius, found.neighbours.size(), std::ranges::max(counts),
             job.has_queries() ? "queries" : "points", alone);
  if (request.out.empty()) print_notices(Strings{"--out FILE saves the neighbours and their distances"});
}

void check_request(const NearestRequest& request) {
  require_usable(Problem::nearest, request.implementation);
  if (std::ranges::count(Strings{request.file, request.queries, request.mask}, "-") > 1)
    throw InputError("only one of the files can be standard input");
  if (!request.radius) return;
  if (!request.neighbours.empty() || !request.distances.empty())
    throw InputError("with --radius the queries get different numbers of neighbours; save them with --out");
  if (!contains(Strings{"", "tuned-cpu", "tuned-cuda"}, request.implementation))
    throw InputError("only tuned-cpu and tuned-cuda search within a radius; leave out --impl");
}

}  // namespace

void nearest_command(const NearestRequest& request) {
  check_request(request);
  const Strings paths{request.neighbours, request.distances, request.out};
  std::ranges::for_each(paths, data::require_table_name);
  check_outputs({request.file, request.queries, request.mask}, paths);
  const data::NamedTable points = read_input(request.file, request.read);
  const data::NamedTable queries = read_queries(request, points);
  const data::Table table = readable_by(Problem::nearest, request.implementation, points, request.threads);
  const data::Table asked = readable_by(Problem::nearest, request.implementation, queries, request.threads);
  const std::vector<std::uint8_t> mask = read_mask(request, points);
  const NearestJob job{table, request.threads, request.k, asked, request.metric, request.strategy, mask};
  engine::validate_request(job);
  const Implementation& implementation = *find_implementation(
      Problem::nearest, request.implementation.empty() ? fastest_nearest(shape_of(job)).name : request.implementation);
  if (request.radius) return report_radius(request, job, implementation, points, queries);
  const NearestResult result = search(implementation, job, points, queries);

  const data::NeighbourTable found{result, job.k, points.dropped, job.has_queries() ? queries.dropped : points.dropped};
  const bool saves = std::ranges::any_of(paths, [](const std::string& path) { return !path.empty(); });
  if (saves) print_notices(points.row_notices);
  if (saves && job.has_queries()) print_notices(queries.row_notices);
  Outputs outputs;
  for (std::size_t at = 0; at < paths.size(); ++at) {
    if (!paths[at].empty())
      data::write_neighbours(outputs.add(paths[at]), found, static_cast<data::NeighbourColumns>(at));
  }
  outputs.commit();
  print_summary(job, found, implementation.name, request.json);
  if (!saves && !request.json)
    print_notices(Strings{"--out FILE saves the neighbours and their distances; so do --neighbors and --distances"});
}

}  // namespace kmbench::bench
