#include "cli/apply/fit.hpp"

#include <fmt/core.h>

#include "bench/support/console.hpp"
#include "bench/support/outputs.hpp"
#include "cli/apply/cluster.hpp"
#include "cli/apply/handover.hpp"
#include "cli/apply/sparse_fit.hpp"
#include "cli/apply/start.hpp"
#include "cli/apply/summary.hpp"
#include "cli/apply/weights.hpp"
#include "datasets/write.hpp"
#include "kmbench/engine.hpp"

namespace kmbench::bench {
namespace {

std::variant<data::NamedTable, data::SparseTable> read_points(const FitRequest& request,
                                                              const std::optional<SavedCentres>& start) {
  data::ReadOptions options = columns_with_weights(request);
  if (start) {
    options.wanted_names = data::saved_names(start->names);
    options.wanted_width = start->d;
  }
  const std::jthread progress = show_progress("reading " + data::display_name(request.file));
  return data::read_dense_or_sparse(data::open_input(request.file, options));
}

/// Sets the scaling, if there is to be one and the start brought none.
Fit cluster_table(const data::NamedTable& table, const FitOptions& options, const std::vector<double>& start,
                  bool standardize, data::Scaling& scaling) try {
  if (scaling.empty() && !standardize)
    return cluster(readable_by(Problem::kmeans, options.implementation, table, options.threads), options, start);
  require_finite(table);
  if (scaling.empty()) {
    check_fit(table, {.k = 1, .threads = options.threads, .weights = options.weights});
    scaling = data::scaling_of(table, options.weights);
  }
  return cluster_scaled(table, options, start, scaling);
} catch (const DataError& error) {
  throw InputError(in_terms_of_file(error, table));
}

}  // namespace

void check_fit_outputs(const FitRequest& request) {
  for (const std::string& output : {request.labels, request.centroids, request.distances})
    data::require_table_name(output);
  check_outputs({request.file, weights_file(request), start_file(request.fit)},
                {request.labels, request.centroids, request.distances});
}

void report_fit(const FitRequest& request, const Fit& fit, const data::NamedTable& table,
                const data::Scaling& scaling) {
  print_notices(fit.notices);
  Outputs outputs;
  if (!request.labels.empty()) {
    print_notices(table.row_notices);
    const data::AtomicFile& file = outputs.add(request.labels);
    if (request.read.drop_missing || !table.dropped.empty()) {
      data::write_row_labels(file, fit.labels, table.dropped);
    } else {
      data::write_labels(file, fit.labels);
    }
  }
  if (!request.distances.empty())
    data::write_row_distances(outputs.add(request.distances), fit.squared_distances, table.dropped);
  if (!request.centroids.empty()) {
    const data::AtomicFile& file = outputs.add(request.centroids);
    data::write_table(file, centres_of(fit), table.names);
    file.write(data::scaling_text(scaling));
  }
  outputs.commit();
  const std::string more =
      fmt::format(R"(, "dropped": {}, "standardized": {})", table.dropped.size(), !scaling.empty());
  fmt::print("{}", request.json ? summary_json(fit, table.names, more) : summary_text(fit, table.names));
}

void fit_command(const FitRequest& request) {
  if (request.fit.implementation == "tuned-mpi") hand_over_to_mpi(request);
  require_usable(Problem::kmeans, request.fit.implementation);
  check_fit_outputs(request);
  std::optional<SavedCentres> start = read_start(request.fit);
  auto points = read_points(request, start);
  std::visit([](const auto& read) { print_notices(read.notices); }, points);
  if (auto* sparse = std::get_if<data::SparseTable>(&points)) return fit_sparse(request, *sparse, start);
  auto& table = std::get<data::NamedTable>(points);
  const std::vector<double> weights = take_weights(request, table, 0, table.n);
  FitOptions options = request.fit;
  options.weights = weights;
  options.with_distances = !request.distances.empty();
  if (start) start = matched(*start, table.d, table.names, !request.read.columns.empty());
  const std::vector<double> centres = start ? data::doubles_of(*start) : std::vector<double>();
  data::Scaling scaling = start ? start->scaling : data::Scaling();
  if (!scaling.empty() && !request.standardize)
    print_notices(Strings{fmt::format("the columns are standardised as they were for {}", request.fit.init)});

  Fit fit = cluster_table(table, options, centres, request.standardize, scaling);
  if (scaling.empty() && options.max_iter > 0 && options.metric == Metric::euclidean && !table.has_one_unit) {
    for (std::string& notice : data::uneven_variance(table)) fit.notices.push_back(std::move(notice));
  }
  report_fit(request, fit, table, scaling);
}

}  // namespace kmbench::bench
