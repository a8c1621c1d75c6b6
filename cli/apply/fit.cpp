#include "cli/apply/fit.hpp"

#include <fmt/core.h>

#include "bench/support/console.hpp"
#include "cli/apply/cluster.hpp"
#include "cli/apply/handover.hpp"
#include "cli/apply/outputs.hpp"
#include "cli/apply/summary.hpp"
#include "cli/apply/weights.hpp"
#include "datasets/write.hpp"

namespace kmbench::bench {

void check_fit_outputs(const FitRequest& request) {
  for (const std::string& output : {request.labels, request.centroids}) data::require_table_name(output);
  for (const std::string& input : {request.file, request.weights})
    check_outputs(input, {request.labels, request.centroids});
}

void report_fit(const FitRequest& request, const Fit& fit, const Strings& names) {
  print_notices(fit.notices);
  Outputs outputs;
  if (!request.labels.empty()) data::write_labels(outputs.add(request.labels), fit.labels);
  if (!request.centroids.empty()) data::write_table(outputs.add(request.centroids), centres_of(fit), names);
  outputs.commit();
  fmt::print("{}", request.json ? summary_json(fit, names) : summary_text(fit, names));
}

void fit_command(const FitRequest& request) {
  if (request.fit.implementation == "tuned-mpi") hand_over_to_mpi(request);
  require_usable(Problem::kmeans, request.fit.implementation);
  check_fit_outputs(request);
  const std::optional<data::NamedTable> start = read_start(request.fit);
  data::NamedTable table = read_input(request.file, columns_with_weights(request));
  const std::vector<double> weights = take_weights(request, table, 0, table.n);
  FitOptions options = request.fit;
  options.weights = weights;
  const std::vector<double> centres = start ? centres_from(*start, table.d, table.names) : std::vector<double>();
  const data::Table points = readable_by(Problem::kmeans, request.fit.implementation, table, request.fit.threads);
  report_fit(request, cluster(points, options, centres), table.names);
}

}  // namespace kmbench::bench
