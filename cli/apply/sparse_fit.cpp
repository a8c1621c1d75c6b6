#include "cli/apply/sparse_fit.hpp"

#include <fmt/core.h>

#include "bench/support/console.hpp"
#include "cli/apply/fit.hpp"
#include "cli/apply/weights.hpp"
#include "datasets/limits.hpp"
#include "kmbench/engine.hpp"

namespace kmbench::bench {
namespace {

void require_sparse_options(const FitRequest& request, const std::optional<SavedCentres>& start) {
  const data::ReadOptions& read = request.read;
  const auto refuse = [&](bool is_given, std::string_view what) {
    if (is_given)
      throw InputError(fmt::format("{} is sparse, and {} for dense tables", data::display_name(request.file), what));
  };
  refuse(!read.columns.empty() || !read.exclude.empty(), "--columns and --exclude are");
  refuse(request.standardize || (start && !start->scaling.empty()), "standardising is");
  refuse(!request.weights.empty() && weights_file(request).empty(), "--weights names no file. A column of weights is");
  refuse(!contains(Strings{"", "tuned-cpu"}, request.fit.implementation), request.fit.implementation + " is");
}

}  // namespace

void fit_sparse(const FitRequest& request, data::SparseTable& table, const std::optional<SavedCentres>& start) {
  require_sparse_options(request, start);
  if (start && !table.states_width) table.d = std::max(table.d, start->d);
  if (start && start->d != table.d)
    throw InputError(fmt::format("the points have {} columns, and the centres of --init {}", table.d, start->d));
  data::NamedTable rows;
  rows.n = table.view().n;
  const std::vector<double> weights = take_weights(request, rows, 0, rows.n);
  const std::vector<double> centres = start ? data::doubles_of(*start) : std::vector<double>();
  FitOptions options = with_start(request.fit, centres, table.d);
  options.weights = weights;
  options.with_distances = !request.distances.empty();
  const std::string job = fmt::format("clustering {} points with k = {} on tuned-cpu", rows.n, options.k);
  const Shape shape = check_fit({nullptr, Element::float64, rows.n, table.d}, options);
  data::require_memory(7 * static_cast<double>(shape.centre_bytes()) + 24 * static_cast<double>(table.values.size()),
                       job);
  const Fit found = [&] {
    const std::jthread progress = show_progress(job);
    return fit(PreparedData(Context({.threads = options.threads}), table.view()), options);
  }();
  report_fit(request, found, rows);
}

}  // namespace kmbench::bench
