#include <fmt/core.h>

#include "bench/compare/report.hpp"
#include "bench/support/console.hpp"
#include "bench/support/outputs.hpp"
#include "cli/commands.hpp"
#include "datasets/files.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {

int compare_command(const CompareOptions& options) {
  require_apart({options.before, options.after}, {options.markdown});
  // Results are kept as NAME.json and NAME.json.previous.
  if (options.markdown.filename().string().find(".json") != std::string::npos) {
    throw InputError(fmt::format("--markdown would write over {}; name a .md file", options.markdown.string()));
  }
  const Comparison comparison = compare(options);
  for (const std::string& notice : comparison.notices) fmt::print(stderr, "Note: {}\n", printable(notice));
  fmt::print("{}", comparison_text(comparison, options));
  static_cast<void>(std::fflush(stdout));
  if (!options.markdown.empty()) data::write_file(options.markdown, {comparison_markdown(comparison, options)});

  if (!comparison.obstacle.empty()) {
    print_notices(Strings{comparison.obstacle});
    return exit_status::failure;
  }
  if (comparison.count(Fate::broken) + comparison.count(Fate::vanished) > 0) return exit_status::failure;
  if (comparison.count(Fate::worse) + comparison.count(Fate::slower) > 0) return exit_status::regression;
  return comparison.count(Fate::undecided) > 0 ? exit_status::failure : exit_status::fine;
}

}  // namespace kmbench::bench
