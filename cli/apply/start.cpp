#include "cli/apply/start.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bench/support/console.hpp"
#include "datasets/columns.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/write.hpp"
#include "library/kmeans/start.hpp"

namespace kmbench::bench {
namespace {

/// As in `the points have no column "y"`; empty if they have all of the centres'.
std::string lacking_column(const Strings& centres, const Strings& points) {
  const std::set<std::string> known(points.begin(), points.end());
  const auto lacking = std::ranges::find_if(centres, [&](const std::string& name) { return !known.contains(name); });
  return lacking == centres.end() || points.empty() ? "" : "the points have no column " + data::in_quotes(*lacking);
}

bool shares_a_name_elsewhere(const Strings& centres, const Strings& points) {
  const std::set<std::string> known(points.begin(), points.end());
  for (std::size_t c = 0; c < centres.size(); ++c) {
    if (centres[c] != points[c] && known.contains(centres[c])) return true;
  }
  return false;
}

}  // namespace

std::optional<SavedCentres> read_start(const FitOptions& options) {
  if (contains(engine::start_names, options.init)) {
    if (options.k == 0) throw InputError("-k is required, unless --init names a file of centres");
    return std::nullopt;
  }
  if (std::error_code ignored; options.init != "-" && !std::filesystem::exists(options.init, ignored)) {
    throw InputError(fmt::format("--init \"{}\" is not a file, nor {}", options.init, engine::start_choices));
  }
  const data::ReadOptions as_saved{.takes_flags = false, .keeps_counters = true};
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

SavedCentres matched(SavedCentres start, std::size_t d, const Strings& names) {
  // Either file may be one that --centroids wrote.
  const Strings wanted = data::saved_names(names);
  const Strings given = data::saved_names(start.names);
  const std::string lacking = lacking_column(given, wanted);
  if (start.d != d) {
    throw InputError(fmt::format("the centres of --init have {} columns, and the points have {}{}{}", start.d, d,
                                 lacking.empty() ? "" : "; ", lacking));
  }
  if (wanted.empty() || given.empty() || wanted == given) return start;
  if (!lacking.empty() || !std::ranges::is_permutation(wanted, given)) {
    if (!lacking.empty() && shares_a_name_elsewhere(given, wanted)) {
      throw InputError(
          fmt::format("{}, which the centres of --init have; choose its stand-in with --columns, in the "
                      "centres' order",
                      lacking));
    }
    print_notices(
        Strings{fmt::format("the columns of --init have other names than the points' do{}{}; they were "
                            "matched by position",
                            lacking.empty() ? "" : ": ", lacking)});
    return start;
  }
  const std::vector<std::size_t> order = data::find_columns(wanted, given);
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
