#include "cli/apply/start.hpp"

#include <fmt/core.h>

#include "bench/support/console.hpp"
#include "cli/apply/matching.hpp"
#include "datasets/columns.hpp"
#include "library/kmeans/start.hpp"

namespace kmbench::bench {

std::string start_file(const FitOptions& options) {
  return contains(engine::start_names, options.init) ? "" : options.init;
}

std::optional<SavedCentres> read_start(const FitOptions& options) {
  if (contains(engine::start_names, options.init)) {
    if (options.k == 0) throw InputError("-k is required, unless --init names a file of centres");
    return std::nullopt;
  }
  if (std::error_code ignored; options.init != "-" && !std::filesystem::exists(options.init, ignored)) {
    throw InputError(fmt::format("--init \"{}\" is not a file, nor {}", options.init, engine::start_choices));
  }
  const data::ReadOptions as_saved{.takes_flags = false, .holds_centres = true};
  const data::InputFile source = data::open_input(options.init, as_saved);
  SavedCentres start{data::read_table(source)};
  print_notices(start.notices);
  start.scaling = data::saved_scaling(source, start.d);
  if (options.k != 0 && options.k != start.n) {
    throw InputError(
        fmt::format("k = {}, but {} holds {}, one to a row", options.k, options.init, counted(start.n, "centre")));
  }
  return start;
}

SavedCentres matched(SavedCentres start, std::size_t d, const Strings& names, bool chosen) {
  const std::vector<std::size_t> order =
      matching_columns({"the points", d, names}, {"the centres of --init", start.d, start.names}, chosen);
  static_cast<data::Table&>(start) = data::take_columns(start, order);
  for (std::vector<double>* row : {&start.scaling.means, &start.scaling.scales}) {
    if (!row->empty()) *row = data::doubles_of(data::take_columns(data::table_of(*row, d), order));
  }
  return start;
}

FitOptions with_start(FitOptions options, std::span<const double> start, std::size_t d) {
  if (start.empty()) return options;
  options.start = start;
  options.k = start.size() / d;
  options.init = FitOptions().init;
  return options;
}

}  // namespace kmbench::bench
