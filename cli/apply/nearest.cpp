#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "bench/support/console.hpp"
#include "cli/apply/cluster.hpp"
#include "cli/apply/commands.hpp"
#include "cli/apply/outputs.hpp"
#include "datasets/limits.hpp"
#include "datasets/write.hpp"

namespace kmbench::bench {
namespace {

NearestResult search(const Implementation& implementation, const NearestJob& job, const data::NamedTable& file) try {
  const std::string doing = fmt::format("searching {} points on {}", job.points.n, implementation.name);
  const std::size_t answer = shape_of(job).neighbour_bytes();
  data::require_memory(static_cast<double>(answer + implementation.needs(shape_of(job)).host_bytes), doing);
  const std::jthread progress = show_progress(doing);
  return run(implementation, job);
} catch (const InputError& error) {
  throw InputError(in_terms_of_file(error, file));
}

}  // namespace

void nearest_command(const NearestRequest& request) {
  require_usable(Problem::nearest, request.implementation);
  data::require_table_name(request.out);
  check_outputs(request.file, {request.out});
  const data::NamedTable file = read_input(request.file, request.read);
  const data::Table table = readable_by(Problem::nearest, request.implementation, file, request.threads);
  const NearestJob job{table, request.threads};
  const Shape shape = shape_of(job);
  const Implementation& implementation = request.implementation.empty()
                                             ? fastest_nearest(shape)
                                             : *find_implementation(Problem::nearest, request.implementation);
  const NearestResult result = search(implementation, job, file);

  Outputs outputs;
  if (!request.out.empty()) {
    print_notices(file.row_notices);
    data::write_neighbours(outputs.add(request.out), result, file.dropped);
  }
  outputs.commit();

  const auto [least, most] = std::ranges::minmax(result.distances);
  const auto sum = static_cast<double>(std::accumulate(result.distances.begin(), result.distances.end(), 0.0L));
  const double mean = sum / static_cast<double>(table.n);
  const auto duplicates = std::ranges::count(result.distances, 0.0);
  if (request.json) {
    fmt::print(
        R"({{"n": {}, "d": {}, "impl": "{}", "dropped": {}, "duplicates": {}, "distance": {{"min": {}, "mean": {}, "max": {}, "sum": {}}}}})"
        "\n",
        table.n, table.d, implementation.name, file.dropped.size(), duplicates, least, mean, most, sum);
    return;
  }
  fmt::print(
      "{} points of {}, {}\ndistance to the nearest neighbour: least {:.6g}, mean {:.6g}, greatest {:.6g}\n"
      "points with a duplicate: {}\n",
      table.n, counted(table.d, "column"), implementation.name, least, mean, most, duplicates);
  if (request.out.empty()) print_notices(Strings{"--out FILE saves each point's neighbour and distance"});
}

}  // namespace kmbench::bench
